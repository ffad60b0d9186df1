package spool

import (
	"math"

	"golang.org/x/sys/unix"
)

// Space returns the free and the total bytes of the disk that holds path. One
// that does not tell has no end.
func Space(path string) (free, total uint64) {
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) != nil || disk.Blocks == 0 {
		return math.MaxUint64, math.MaxUint64
	}
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks * uint64(disk.Bsize)
}
