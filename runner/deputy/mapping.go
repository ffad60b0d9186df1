//go:build linux

package deputy

import (
	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/away"
)

// mapPrivately makes a private mapping of a file, as the dynamic loader needs for
// the C library's name services. It need not show later changes, so a copy will
// do: the relay reads the file, and fills in memory that the program has mapped.
func (r *relay) mapPrivately(c *call) {
	const mapType = 0xf
	size, flags, fd, offset := c.args[1], c.args[3], c.args[4], c.args[5]
	if flags&mapType != unix.MAP_PRIVATE || size > maxTransfer {
		c.refuse(unix.ENODEV) // as from a file system that cannot map
		return
	}
	if offset%uint64(unix.Getpagesize()) != 0 {
		c.fail(unix.EINVAL)
	}
	r.release(int(int32(fd)))
	c.number, c.args = unix.SYS_PREAD64, [6]uint64{fd, 0, size, offset}
	c.place(block{size: int(size), holder: inArguments, at: 1, comes: resultItems, unit: 1}, nil)
	c.then = func(result *message) {
		if result.number >= 0 {
			c.slot.Args[3], c.slot.Args[4], c.slot.Args[5] = uintptr(flags|unix.MAP_ANON), ^uintptr(0), 0
			r.contents[c.slot], result.number = result.data(0), away.AccCallAndReport
		}
	}
}

// fillMapping is the second step, and returns the result of mmap.
func (r *relay) fillMapping(c *call) int64 {
	address, content := int64(c.args[0]), r.contents[c.slot]
	if delete(r.contents, c.slot); address < 0 {
		return address
	}
	if c.store(content, c.args[0]); c.errno != 0 {
		return -int64(unix.ENODEV)
	}
	return address
}
