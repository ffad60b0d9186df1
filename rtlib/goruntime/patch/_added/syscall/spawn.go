package syscall

import (
	"internal/strconv"
	"runtime"
	"unsafe"
)

// accTied is set once a child has asked for a signal at the end of the thread that started it.
var accTied bool

//go:linkname accHasTiedChildren
func accHasTiedChildren() bool { return accTied }

// An accText is a list of words, each ended by a zero byte.
type accText []byte

func (t *accText) word(s string) { *t = append(append(*t, s...), 0) }

func (t *accText) numbers(list ...int) {
	for _, n := range list {
		t.word(strconv.Itoa(n))
	}
}

func (t *accText) flags(list ...bool) {
	for _, set := range list {
		t.word(strconv.FormatBool(set))
	}
}

func (t *accText) words(list []string) {
	t.numbers(len(list))
	for _, s := range list {
		t.word(s)
	}
}

func (t *accText) mappings(list []SysProcIDMap) {
	t.flags(list != nil)
	t.numbers(len(list))
	for _, m := range list {
		t.numbers(m.ContainerID, m.HostID, m.Size)
	}
}

// accSpawn has the deputy start a child. No string holds a zero byte.
func accSpawn(path string, args []string, attr *ProcAttr, sys *SysProcAttr) (pid int, err error) {
	if sys.Ptrace {
		return 0, ENOSYS
	}
	var t accText
	t.word(path)
	t.word(attr.Dir)
	t.word(sys.Chroot)
	t.words(args)
	t.words(attr.Env)
	t.numbers(len(attr.Files))
	for _, fd := range attr.Files {
		t.numbers(int(fd))
	}
	t.numbers(len(sys.AmbientCaps))
	for _, capability := range sys.AmbientCaps {
		t.numbers(int(capability))
	}
	t.flags(sys.Setsid, sys.Setpgid, sys.Setctty, sys.Noctty, sys.Foreground, sys.GidMappingsEnableSetgroups, sys.UseCgroupFD, sys.PidFD != nil)
	t.numbers(sys.Ctty, sys.Pgid, int(sys.Pdeathsig), int(sys.Cloneflags), int(sys.Unshareflags), sys.CgroupFD)
	t.mappings(sys.UidMappings)
	t.mappings(sys.GidMappings)
	t.flags(sys.Credential != nil)
	if c := sys.Credential; c != nil {
		t.flags(c.NoSetGroups)
		t.numbers(int(c.Uid), int(c.Gid), len(c.Groups))
		for _, group := range c.Groups {
			t.numbers(int(group))
		}
	}

	// The child must not inherit a descriptor that another goroutine is about to mark.
	acquireForkLock()
	result, _, errno := Syscall(runtime.AccSpawnCall, uintptr(unsafe.Pointer(&t[0])), uintptr(len(t)), 0)
	releaseForkLock()
	if errno != 0 {
		return 0, errno
	}
	if sys.PidFD != nil {
		*sys.PidFD = int(result>>32) - 1
	}
	return int(uint32(result)), nil
}
