package files

import (
	"slices"

	"golang.org/x/sys/unix"
)

// lastingFlags are those of an open file that outlast the call of open, with
// their names in an image.
var lastingFlags = []struct {
	name string
	bits int
}{
	{"write-only", unix.O_WRONLY},
	{"read-write", unix.O_RDWR},
	{"append", unix.O_APPEND},
	{"nonblock", unix.O_NONBLOCK},
	{"dsync", unix.O_DSYNC},
	{"sync", unix.O_SYNC},
	{"direct", unix.O_DIRECT},
	{"noatime", unix.O_NOATIME},
	{"path", unix.O_PATH},
}

func flagNames(flags int) (names []string) {
	for _, flag := range lastingFlags {
		if flags&flag.bits == flag.bits {
			names = append(names, flag.name)
		}
	}
	return names
}

func flagBits(names []string) (flags int) {
	for _, flag := range lastingFlags {
		if slices.Contains(names, flag.name) {
			flags |= flag.bits
		}
	}
	return flags
}
