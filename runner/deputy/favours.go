//go:build linux

package deputy

import (
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/control"
)

// A favour lets the relay answer later calls on a regular file by itself. The
// deputy grants one only where the program could not tell the difference.
type favour uint8

const (
	// readAhead adds the bytes that follow a read, as one more block. The file's
	// offset stays where it is, and they hold while the epoch is that in args[0].
	readAhead favour = 1 << iota
	// writeCredit allows so many bytes of batched writes.
	writeCredit
	// directAccess adds the file's path as one more block. The arguments are its
	// flags, offset, device, inode and size.
	directAccess
	// freshFlags follows an open. It gives the flags in args[0], and says that the file cannot be polled.
	freshFlags
)

const (
	// aheadLife bounds how stale read-ahead can be for a program that hears nothing from home meanwhile.
	aheadLife = 100 * time.Millisecond
	maxAhead  = 1 << 20

	creditLife = time.Second
	maxCredit  = 16 << 20
	// spareRoom is what a file system must have free, so that no batched write finds it full.
	spareRoom = 1 << 30
)

// favours is the deputy's record of the files that have been read ahead.
type favours struct {
	mu    sync.Mutex
	epoch uint32
	ahead map[int]fileVersion
	// shared lists the folders whose files the relay can open. It is set before the first call.
	shared []string
}

type fileVersion struct {
	changed unix.Timespec
	size    int64
	taken   time.Time
}

// grant adds to the result of a call whichever favour it has asked for and may have.
func (f *favours) grant(call, result *message) {
	fd := int(int32(call.args[0]))
	if call.favour == freshFlags {
		fd = int(result.number)
	}
	var stat unix.Stat_t
	var system unix.Statfs_t
	if call.favour == 0 || result.number <= 0 || unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || unix.Fstatfs(fd, &system) != nil {
		return
	}
	flags, errFlags := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	offset, errOffset := unix.Seek(fd, 0, unix.SEEK_CUR)
	if errFlags != nil || errOffset != nil || flags&unix.O_DIRECT != 0 {
		return
	}
	if call.favour&directAccess != 0 {
		// An inherited descriptor may share its offset with any process.
		path, err := os.Readlink(ownLink(fd))
		if err == nil && isBeneath(path, f.shared) && !control.Inheritable(fd) && sizeIsUnlimited() && isAlone(fd, &stat) &&
			(isOnDisk(&system) || unix.Fdatasync(fd) == nil) {
			result.favour, result.args = directAccess, [6]uint64{uint64(flags), uint64(offset), stat.Dev, stat.Ino, uint64(stat.Size)}
			result.carry([]byte(path))
			return
		}
	}
	switch {
	case !isOnDisk(&system):
	case call.favour == freshFlags:
		result.favour, result.args[0] = freshFlags, uint64(flags)
	case call.favour&writeCredit != 0:
		if flags&unix.O_DSYNC == 0 && system.Bavail*uint64(system.Bsize) >= spareRoom && sizeIsUnlimited() && !hasQuotas(fd) {
			result.favour, result.amount = writeCredit, maxCredit
		}
	case call.favour&readAhead != 0 && offset < stat.Size && isQuiet(&stat) && isAlone(fd, &stat):
		epoch := f.remember(fd, &stat)
		data := make([]byte, min(int64(call.amount), maxAhead, stat.Size-offset))
		if n, _ := unix.Pread(fd, data, offset); n > 0 { // the read that needs them will meet any error
			result.favour, result.args[0] = readAhead, uint64(epoch)
			result.carry(data[:n])
		}
	}
}

func (f *favours) remember(fd int, stat *unix.Stat_t) (epoch uint32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ahead == nil {
		f.ahead = map[int]fileVersion{}
	}
	f.ahead[fd] = fileVersion{stat.Ctim, stat.Size, time.Now()}
	return f.epoch
}

// forget is for a call on the descriptor, before which the relay has dropped what it had read ahead.
func (f *favours) forget(fd int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.ahead, fd)
}

// review returns the epoch, which is a new one if what was read ahead may be out of date.
func (f *favours) review() (epoch uint32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for fd, version := range f.ahead {
		var stat unix.Stat_t
		if time.Since(version.taken) > aheadLife || unix.Fstat(fd, &stat) != nil || stat.Ctim != version.changed || stat.Size != version.size {
			f.epoch++
			clear(f.ahead)
		}
	}
	return f.epoch
}

// isOnDisk reports whether a file system keeps plain files, of which only this kernel has a copy.
func isOnDisk(system *unix.Statfs_t) bool {
	const zfs = 0x2fc12fc1
	return slices.Contains([]uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC,
		unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs}, uint32(system.Type))
}

// isQuiet reports whether a file's last change is so old that the next will get another time.
func isQuiet(stat *unix.Stat_t) bool {
	tick := 20 * time.Millisecond
	if stat.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(stat.Ctim.Unix())) > tick
}

// isAlone reports whether the job has no other way to a file's offset: no child, and no other descriptor of it.
func isAlone(fd int, stat *unix.Stat_t) bool {
	const mostToSearch = 1024
	if some, _ := children(); some {
		return false
	}
	all, err := control.Descriptors()
	return err == nil && len(all) <= mostToSearch && !slices.ContainsFunc(all, func(other int) bool {
		var s unix.Stat_t
		return other != fd && unix.Fstat(other, &s) == nil && s.Dev == stat.Dev && s.Ino == stat.Ino
	})
}

func sizeIsUnlimited() bool {
	var limit unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && limit.Cur == unix.RLIM_INFINITY
}

func hasQuotas(fd int) bool {
	const getFormat, kinds = 0x800004 << 8, 3 // of users, groups and projects
	for kind := range uintptr(kinds) {
		var format uint32
		if _, _, errno := unix.Syscall6(unix.SYS_QUOTACTL_FD, uintptr(fd), getFormat|kind, 0, uintptr(unsafe.Pointer(&format)), 0, 0); errno == 0 {
			return true
		}
	}
	return false
}

func isBeneath(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		return strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
	})
}
