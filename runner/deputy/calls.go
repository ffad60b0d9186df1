//go:build linux

package deputy

import (
	"iter"
	"maps"

	"golang.org/x/sys/unix"
)

// local lists the calls that concern only the process's memory, threads, signals and clocks.
// An anonymous mmap is local too. Any call that is neither here nor in rules is refused.
var local = append([]uintptr{
	unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MINCORE, unix.SYS_MSYNC,
	unix.SYS_MLOCK, unix.SYS_MLOCK2, unix.SYS_MUNLOCK, unix.SYS_MLOCKALL, unix.SYS_MUNLOCKALL, unix.SYS_MEMBARRIER, unix.SYS_MSEAL,
	unix.SYS_MBIND, unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY, unix.SYS_PKEY_ALLOC, unix.SYS_PKEY_FREE, unix.SYS_PKEY_MPROTECT,

	unix.SYS_FUTEX, unix.SYS_FUTEX_WAITV, unix.SYS_SCHED_YIELD, unix.SYS_GETTID, unix.SYS_GETCPU, unix.SYS_RSEQ,
	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_SCHED_GET_PRIORITY_MAX, unix.SYS_SCHED_GET_PRIORITY_MIN,
	unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_RESTART_SYSCALL,

	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPENDING,
	unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_SIGALTSTACK,

	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_TIMES,
	unix.SYS_GETITIMER, unix.SYS_SETITIMER, unix.SYS_TIMER_CREATE, unix.SYS_TIMER_DELETE,
	unix.SYS_TIMER_GETTIME, unix.SYS_TIMER_SETTIME, unix.SYS_TIMER_GETOVERRUN,

	unix.SYS_GETRANDOM, unix.SYS_SYSINFO,
}, localOnThisCPU...)

// A rule describes the arguments of a call that goes home. Those that it leaves out are plain values.
type rule []argument

// descriptors yields those among a call's arguments.
func (r rule) descriptors(args *[6]uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, a := range r {
			if a.descriptor && !yield(int(int32(args[i]))) {
				return
			}
		}
	}
}

var (
	outStat   = out(sizeOf[unix.Stat_t]())
	outStatfs = out(sizeOf[unix.Statfs_t]())
	usage     = inOut(sizeOf[unix.Rusage]())
	timeout   = inOut(sizeOf[unix.Timespec]())
	position  = inOut(8)
	limits    = sizeOf[unix.Rlimit]()
	interval  = sizeOf[unix.ItimerSpec]()
)

var rules = func() map[uintptr]rule {
	all := map[uintptr]rule{
		// Reading and writing.
		unix.SYS_READ:            {fd, outItems(2, 1)},
		unix.SYS_WRITE:           {fd, inItems(2, 1)},
		unix.SYS_PREAD64:         {fd, outItems(2, 1)},
		unix.SYS_PWRITE64:        {fd, inItems(2, 1)},
		unix.SYS_READV:           {fd, outVector},
		unix.SYS_WRITEV:          {fd, inVector},
		unix.SYS_PREADV:          {fd, outVector},
		unix.SYS_PWRITEV:         {fd, inVector},
		unix.SYS_PREADV2:         {fd, outVector},
		unix.SYS_PWRITEV2:        {fd, inVector},
		unix.SYS_SENDFILE:        {fd, fd, position},
		unix.SYS_SPLICE:          {fd, position, fd, position},
		unix.SYS_COPY_FILE_RANGE: {fd, position, fd, position},
		unix.SYS_TEE:             {fd, fd},

		// Open files.
		unix.SYS_OPENAT:          {fd, path},
		unix.SYS_OPENAT2:         {fd, path, inItems(3, 1)},
		unix.SYS_MEMFD_CREATE:    {text},
		unix.SYS_PIPE2:           {out(8)},
		unix.SYS_CLOSE:           {fd},
		unix.SYS_DUP:             {fd},
		unix.SYS_DUP3:            {fd, fd},
		unix.SYS_FCNTL:           {fd, value, byCommand(1, fileCommands)},
		unix.SYS_IOCTL:           {fd, value, byCommand(1, deviceCommands)},
		unix.SYS_LSEEK:           {fd},
		unix.SYS_FLOCK:           {fd},
		unix.SYS_FSTAT:           {fd, outStat},
		unix.SYS_FSTATFS:         {fd, outStatfs},
		unix.SYS_FTRUNCATE:       {fd},
		unix.SYS_FALLOCATE:       {fd},
		unix.SYS_FADVISE64:       {fd},
		unix.SYS_READAHEAD:       {fd},
		unix.SYS_FSYNC:           {fd},
		unix.SYS_FDATASYNC:       {fd},
		unix.SYS_SYNC_FILE_RANGE: {fd},
		unix.SYS_SYNCFS:          {fd},
		unix.SYS_SYNC:            {},
		unix.SYS_FCHMOD:          {fd},
		unix.SYS_FCHOWN:          {fd},
		unix.SYS_GETDENTS64:      {fd, outItems(2, 1)},

		// Names.
		unix.SYS_NEWFSTATAT: {fd, path, outStat},
		unix.SYS_STATX:      {fd, path, value, value, out(sizeOf[unix.Statx_t]())},
		unix.SYS_STATFS:     {path, outStatfs},
		unix.SYS_FACCESSAT:  {fd, path},
		unix.SYS_FACCESSAT2: {fd, path},
		unix.SYS_READLINKAT: {fd, text, outItems(3, 1)},
		unix.SYS_MKDIRAT:    {fd, text},
		unix.SYS_MKNODAT:    {fd, text},
		unix.SYS_UNLINKAT:   {fd, text},
		unix.SYS_RENAMEAT:   {fd, text, fd, text},
		unix.SYS_RENAMEAT2:  {fd, text, fd, text},
		unix.SYS_LINKAT:     {fd, path, fd, text},
		unix.SYS_SYMLINKAT:  {text, fd, text},
		unix.SYS_FCHMODAT:   {fd, path},
		unix.SYS_FCHMODAT2:  {fd, path},
		unix.SYS_FCHOWNAT:   {fd, path},
		unix.SYS_UTIMENSAT:  {fd, path, in(2 * sizeOf[unix.Timespec]())},
		unix.SYS_TRUNCATE:   {path},
		unix.SYS_CHDIR:      {path},
		unix.SYS_FCHDIR:     {fd},
		unix.SYS_GETCWD:     {outItems(1, 1)},
		unix.SYS_UMASK:      {},

		unix.SYS_GETXATTR:     {path, text, outItems(3, 1)},
		unix.SYS_LGETXATTR:    {text, text, outItems(3, 1)},
		unix.SYS_FGETXATTR:    {fd, text, outItems(3, 1)},
		unix.SYS_SETXATTR:     {path, text, inItems(3, 1)},
		unix.SYS_LSETXATTR:    {text, text, inItems(3, 1)},
		unix.SYS_FSETXATTR:    {fd, text, inItems(3, 1)},
		unix.SYS_LISTXATTR:    {path, outItems(2, 1)},
		unix.SYS_LLISTXATTR:   {text, outItems(2, 1)},
		unix.SYS_FLISTXATTR:   {fd, outItems(2, 1)},
		unix.SYS_REMOVEXATTR:  {path, text},
		unix.SYS_LREMOVEXATTR: {text, text},
		unix.SYS_FREMOVEXATTR: {fd, text},

		// Sockets.
		unix.SYS_SOCKET:      {},
		unix.SYS_SOCKETPAIR:  {value, value, value, out(8)},
		unix.SYS_BIND:        {fd, inItems(2, 1)},
		unix.SYS_CONNECT:     {fd, inItems(2, 1)},
		unix.SYS_LISTEN:      {fd},
		unix.SYS_SHUTDOWN:    {fd},
		unix.SYS_ACCEPT:      {fd, sizedByNext},
		unix.SYS_ACCEPT4:     {fd, sizedByNext},
		unix.SYS_GETSOCKNAME: {fd, sizedByNext},
		unix.SYS_GETPEERNAME: {fd, sizedByNext},
		unix.SYS_GETSOCKOPT:  {fd, value, flatOption, sizedByNext},
		unix.SYS_SETSOCKOPT:  {fd, value, flatOption, inItems(4, 1)},
		unix.SYS_SENDTO:      {fd, inItems(2, 1), value, value, inItems(5, 1)},
		unix.SYS_RECVFROM:    {fd, outItems(2, 1), value, value, sizedByNext},
		unix.SYS_SENDMSG:     {fd, inHeader},
		unix.SYS_RECVMSG:     {fd, outHeader},
		unix.SYS_SENDMMSG:    {fd, inHeaders},
		unix.SYS_RECVMMSG:    {fd, outHeaders, value, value, timeout},

		// Waiting for descriptors.
		unix.SYS_PPOLL:             {inOutItems(1, sizeOf[unix.PollFd]()), value, timeout, dropped},
		unix.SYS_PSELECT6:          {value, descriptorSet, descriptorSet, descriptorSet, timeout, dropped},
		unix.SYS_EPOLL_CREATE1:     {},
		unix.SYS_EPOLL_CTL:         {fd, value, fd, in(sizeOf[unix.EpollEvent]())},
		unix.SYS_EPOLL_PWAIT:       {fd, outItems(2, sizeOf[unix.EpollEvent]()), value, value, dropped},
		unix.SYS_EPOLL_PWAIT2:      {fd, outItems(2, sizeOf[unix.EpollEvent]()), value, in(sizeOf[unix.Timespec]()), dropped},
		unix.SYS_EVENTFD2:          {},
		unix.SYS_TIMERFD_CREATE:    {},
		unix.SYS_TIMERFD_SETTIME:   {fd, relativeTime, in(interval), out(interval)},
		unix.SYS_TIMERFD_GETTIME:   {fd, out(interval)},
		unix.SYS_INOTIFY_INIT1:     {},
		unix.SYS_INOTIFY_ADD_WATCH: {fd, path},
		unix.SYS_INOTIFY_RM_WATCH:  {fd},

		// Processes. Some of these stay here if they are about the program itself: see self.go.
		unix.SYS_WAIT4:             {value, inOut(4), value, usage},
		unix.SYS_WAITID:            {value, value, inOut(sizeOf[unix.Siginfo]()), value, usage},
		unix.SYS_KILL:              {},
		unix.SYS_TGKILL:            {},
		unix.SYS_PIDFD_OPEN:        {},
		unix.SYS_PIDFD_SEND_SIGNAL: {fd, value, in(sizeOf[unix.Siginfo]())},
		unix.SYS_GETRUSAGE:         {value, usage},
		unix.SYS_PRLIMIT64:         {value, value, in(limits), out(limits)},
		unix.SYS_GETRLIMIT:         {value, out(limits)},
		unix.SYS_SETRLIMIT:         {value, in(limits)},
		unix.SYS_GETPRIORITY:       {},
		unix.SYS_SETPRIORITY:       {},
		unix.SYS_PRCTL:             {value, byCommand(0, processCommands)},

		// Who and where it is.
		unix.SYS_UNAME:     {out(sizeOf[unix.Utsname]())},
		unix.SYS_GETPID:    {},
		unix.SYS_GETPPID:   {},
		unix.SYS_GETPGID:   {},
		unix.SYS_SETPGID:   {},
		unix.SYS_GETSID:    {},
		unix.SYS_SETSID:    {},
		unix.SYS_GETUID:    {},
		unix.SYS_GETEUID:   {},
		unix.SYS_GETGID:    {},
		unix.SYS_GETEGID:   {},
		unix.SYS_GETRESUID: {out(4), out(4), out(4)},
		unix.SYS_GETRESGID: {out(4), out(4), out(4)},
		unix.SYS_GETGROUPS: {value, outItems(0, 4)},
		unix.SYS_CAPGET:    {inOut(8), capabilities},
	}
	maps.Copy(all, rulesOnThisCPU)
	return all
}()

var lock = inOut(sizeOf[unix.Flock_t]())

var fileCommands = map[uint32]argument{
	unix.F_DUPFD: value, unix.F_DUPFD_CLOEXEC: value, unix.F_GETFD: value, unix.F_SETFD: value, unix.F_GETFL: value, unix.F_SETFL: value,
	unix.F_GETLK: lock, unix.F_SETLK: lock, unix.F_SETLKW: lock, unix.F_OFD_GETLK: lock, unix.F_OFD_SETLK: lock, unix.F_OFD_SETLKW: lock,
	unix.F_GETOWN: value, unix.F_SETOWN: value, unix.F_GETSIG: value, unix.F_SETSIG: value, unix.F_GETLEASE: value, unix.F_SETLEASE: value,
	unix.F_NOTIFY: value, unix.F_GETPIPE_SZ: value, unix.F_SETPIPE_SZ: value, unix.F_ADD_SEALS: value, unix.F_GET_SEALS: value,
}

// The sizes of the kernel's struct termios, its second version, struct winsize and struct ifreq.
const terminal, terminal2, window, networkInterface = 36, 44, 8, 40

const fionread, fionbio, fioclex, fionclex = unix.TIOCINQ, 0x5421, 0x5451, 0x5450

var deviceCommands = map[uint32]argument{
	unix.TCGETS: out(terminal), unix.TCSETS: in(terminal), unix.TCSETSW: in(terminal), unix.TCSETSF: in(terminal),
	unix.TCGETS2: out(terminal2), unix.TCSETS2: in(terminal2), unix.TCSETSW2: in(terminal2), unix.TCSETSF2: in(terminal2),
	unix.TIOCGWINSZ: out(window), unix.TIOCSWINSZ: in(window), unix.TIOCGPGRP: out(4), unix.TIOCSPGRP: in(4), unix.TIOCGSID: out(4),
	unix.TCFLSH: value, unix.TCSBRK: value, unix.TCXONC: value, unix.TIOCSCTTY: value, unix.TIOCNOTTY: value,
	unix.TIOCGPTN: out(4), unix.TIOCSPTLCK: in(4), unix.TIOCGPTPEER: value,

	fionread: out(4), unix.TIOCOUTQ: out(4), fionbio: in(4), fioclex: value, fionclex: value,
	unix.FICLONE: value, unix.FS_IOC_GETFLAGS: out(4), unix.FS_IOC_SETFLAGS: in(4), unix.BLKGETSIZE64: out(8), unix.BLKSSZGET: out(4),

	unix.SIOCGIFNAME: inOut(networkInterface), unix.SIOCGIFINDEX: inOut(networkInterface), unix.SIOCGIFFLAGS: inOut(networkInterface),
	unix.SIOCGIFADDR: inOut(networkInterface), unix.SIOCGIFMTU: inOut(networkInterface), unix.SIOCGIFHWADDR: inOut(networkInterface),
}

var processCommands = map[uint32]argument{unix.PR_SET_CHILD_SUBREAPER: value, unix.PR_GET_CHILD_SUBREAPER: out(4)}
