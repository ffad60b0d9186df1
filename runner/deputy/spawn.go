//go:build linux

package deputy

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A child is the arguments of [syscall.ForkExec].
type child struct {
	path string
	args []string
	attr syscall.ProcAttr
}

// spawn returns what [away.AccSpawnCall] promises.
func (s *session) spawn(description []byte, ignored signalSet) int64 {
	c, err := parseChild(string(description))
	if err != nil {
		return -int64(syscall.EINVAL)
	}
	if slices.ContainsFunc(c.attr.Files, func(fd uintptr) bool { return slices.Contains(s.own, int(fd)) }) {
		return -int64(syscall.EBADF)
	}
	var pid int
	s.onFirstThread(func() {
		defer s.signals.ignore(ignored)()
		pid, err = syscall.ForkExec(c.path, c.args, &c.attr)
	})
	if err != nil {
		return failure(err)
	}
	if pidfd := c.attr.Sys.PidFD; pidfd != nil {
		return int64(pid) | int64(*pidfd+1)<<32
	}
	return int64(pid)
}

// parseChild reads what accSpawn, in the program's package syscall, has written.
func parseChild(text string) (*child, error) {
	r := &wordReader{rest: text}
	sys := new(syscall.SysProcAttr)
	c := &child{path: r.word(), attr: syscall.ProcAttr{Dir: r.word(), Sys: sys}}
	sys.Chroot = r.word()
	c.args, c.attr.Env = listOf(r, r.word), listOf(r, r.word)
	unsigned := func() uintptr { return uintptr(r.number()) }
	c.attr.Files, sys.AmbientCaps = listOf(r, unsigned), listOf(r, unsigned)
	for _, flag := range []*bool{&sys.Setsid, &sys.Setpgid, &sys.Setctty, &sys.Noctty, &sys.Foreground, &sys.GidMappingsEnableSetgroups, &sys.UseCgroupFD} {
		*flag = r.flag()
	}
	if r.flag() {
		sys.PidFD = new(-1)
	}
	sys.Ctty, sys.Pgid, sys.Pdeathsig = r.number(), r.number(), syscall.Signal(r.number())
	sys.Cloneflags, sys.Unshareflags, sys.CgroupFD = unsigned(), unsigned(), r.number()
	sys.UidMappings, sys.GidMappings = r.mappings(), r.mappings()
	if id := func() uint32 { return uint32(r.number()) }; r.flag() {
		sys.Credential = &syscall.Credential{NoSetGroups: r.flag(), Uid: id(), Gid: id(), Groups: listOf(r, id)}
	}
	if r.bad || r.rest != "" {
		return nil, errMalformed
	}
	return c, nil
}

// A wordReader reads words that each end with a zero byte.
type wordReader struct {
	rest string
	bad  bool
}

func (r *wordReader) word() string {
	word, rest, found := strings.Cut(r.rest, "\x00")
	r.rest, r.bad = rest, r.bad || !found
	return word
}

func (r *wordReader) number() int {
	n, err := strconv.Atoi(r.word())
	r.bad = r.bad || err != nil
	return n
}

func (r *wordReader) flag() bool { return r.word() == "true" }

// mappings tells an empty list from none, as package syscall does.
func (r *wordReader) mappings() []syscall.SysProcIDMap {
	present := r.flag()
	list := listOf(r, func() syscall.SysProcIDMap {
		return syscall.SysProcIDMap{ContainerID: r.number(), HostID: r.number(), Size: r.number()}
	})
	if present && list == nil {
		return []syscall.SysProcIDMap{}
	}
	return list
}

func listOf[T any](r *wordReader, item func() T) (list []T) {
	for n := r.number(); n > 0 && !r.bad; n-- {
		list = append(list, item())
	}
	return list
}
