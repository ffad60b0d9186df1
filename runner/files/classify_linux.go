package files

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// An unsavable says what a descriptor is, when that is why it cannot be saved.
type unsavable string

func (u unsavable) Error() string { return string(u) }

func unsavablef(format string, args ...any) error { return unsavable(fmt.Sprintf(format, args...)) }

// classify says how the file behind some descriptors can be found again.
func classify(group []*descriptor) (image.FileKind, error) {
	d := group[0]
	for _, other := range group {
		if other.processLock {
			return "", unsavablef("a file with a POSIX lock or a lease (%s)", d.target)
		}
	}
	if object, ok := strings.CutPrefix(d.target, "anon_inode:"); ok {
		return "", unsavablef("a kernel object (%s)", strings.Trim(object, "[]"))
	}
	switch mode := d.info.Mode(); {
	case mode&fs.ModeSocket != 0:
		return "", unsavable(describeSocket(d))
	case isAnonymousPipe(d):
		return image.Pipe, nil
	case mode&fs.ModeNamedPipe != 0:
		return "", unsavablef("a named pipe (%s)", d.target)
	case isStatelessDevice(d):
		return image.Device, nil
	case !mode.IsRegular() && !mode.IsDir():
		return "", unsavablef("a device or special file (%s)", d.target)
	case isKernelFile(d):
		return "", unsavablef("a file of the running kernel (%s)", d.target)
	case mode.IsRegular() && d.stat().Nlink == 0:
		return image.Unlinked, nil
	case !d.named():
		return "", unsavablef("a file that can no longer be reached as %s", strings.TrimSuffix(d.target, deletedSuffix))
	case mode.IsDir():
		return image.Directory, nil
	case slices.ContainsFunc(group, (*descriptor).writes):
		return image.Output, nil
	}
	return image.Input, nil
}

func isAnonymousPipe(d *descriptor) bool { return strings.HasPrefix(d.target, "pipe:") }

func isStatelessDevice(d *descriptor) bool {
	return d.info.Mode()&fs.ModeCharDevice != 0 &&
		slices.Contains([]string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}, d.target)
}

func isKernelFile(d *descriptor) bool {
	var system unix.Statfs_t
	if unix.Statfs(d.link(), &system) != nil {
		return false
	}
	return slices.Contains([]uint32{unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC,
		unix.CGROUP2_SUPER_MAGIC, unix.DEBUGFS_MAGIC, unix.TRACEFS_MAGIC, unix.NSFS_MAGIC}, uint32(system.Type))
}

func describeSocket(d *descriptor) string {
	buffer := make([]byte, 64)
	n, _ := unix.Getxattr(d.link(), "system.sockprotoname", buffer)
	switch protocol := string(buffer[:max(n, 0)]); {
	case strings.Contains(protocol, "TCP") && isListening(d):
		return "a TCP listener"
	case strings.Contains(protocol, "TCP"):
		return "a TCP connection"
	case strings.HasPrefix(protocol, "UDP"):
		return "a UDP socket"
	case strings.HasPrefix(protocol, "UNIX"):
		return "a Unix socket"
	}
	return "a socket"
}

func isListening(d *descriptor) bool {
	const stateColumn, inodeColumn, listening = 3, 9, "0A"
	inode := fmt.Sprint(d.stat().Ino)
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", d.pid, name))
		for line := range strings.Lines(string(table)) {
			if row := strings.Fields(line); len(row) > inodeColumn && row[inodeColumn] == inode {
				return row[stateColumn] == listening
			}
		}
	}
	return false
}
