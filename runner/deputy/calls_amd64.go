//go:build linux

package deputy

import "golang.org/x/sys/unix"

var localOnThisCPU = []uintptr{unix.SYS_ARCH_PRCTL, unix.SYS_TIME, unix.SYS_ALARM, unix.SYS_PAUSE}

// Later CPUs have only the newer forms of these.
var rulesOnThisCPU = map[uintptr]rule{
	unix.SYS_CREAT:        {path},
	unix.SYS_STAT:         {path, outStat},
	unix.SYS_LSTAT:        {text, outStat},
	unix.SYS_ACCESS:       {path},
	unix.SYS_MKDIR:        {text},
	unix.SYS_RMDIR:        {text},
	unix.SYS_MKNOD:        {text},
	unix.SYS_UNLINK:       {text},
	unix.SYS_RENAME:       {text, text},
	unix.SYS_LINK:         {text, text},
	unix.SYS_SYMLINK:      {text, text},
	unix.SYS_CHMOD:        {path},
	unix.SYS_CHOWN:        {path},
	unix.SYS_LCHOWN:       {text},
	unix.SYS_UTIME:        {path, in(sizeOf[unix.Utimbuf]())},
	unix.SYS_UTIMES:       {path, in(2 * sizeOf[unix.Timeval]())},
	unix.SYS_FUTIMESAT:    {fd, path, in(2 * sizeOf[unix.Timeval]())},
	unix.SYS_GETDENTS:     {fd, outItems(2, 1)},
	unix.SYS_PIPE:         {out(8)},
	unix.SYS_DUP2:         {fd, fd},
	unix.SYS_POLL:         {inOutItems(1, sizeOf[unix.PollFd]())},
	unix.SYS_SELECT:       {value, descriptorSet, descriptorSet, descriptorSet, timeout},
	unix.SYS_EPOLL_CREATE: {},
	unix.SYS_EPOLL_WAIT:   {fd, outItems(2, sizeOf[unix.EpollEvent]())},
	unix.SYS_EVENTFD:      {},
	unix.SYS_INOTIFY_INIT: {},
	unix.SYS_GETPGRP:      {},
}

// modernize gives a call that self.go looks into its newer form.
func modernize(m *message) {
	cwd, a := int64(unix.AT_FDCWD), m.args
	switch m.number {
	case unix.SYS_OPEN:
		m.number, m.args = unix.SYS_OPENAT, [6]uint64{uint64(cwd), a[0], a[1], a[2]}
	case unix.SYS_READLINK:
		m.number, m.args = unix.SYS_READLINKAT, [6]uint64{uint64(cwd), a[0], a[1], a[2]}
	}
}
