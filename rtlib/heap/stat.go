package heap

import (
	"runtime"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// Every os.FileInfo holds a syscall.Stat_t, which Linux lays out by CPU. So
// that programs which keep one can still move, it is converted.

type statAMD64 struct {
	dev, ino, nlink       uint64
	mode, uid, gid, _     uint32
	rdev                  uint64
	size, blksize, blocks int64
	times                 [6]int64
	_                     [3]int64
}

type statARM64 struct {
	dev, ino              uint64
	mode, nlink, uid, gid uint32
	rdev, _               uint64
	size                  int64
	blksize, _            int32
	blocks                int64
	times                 [6]int64
	_                     [3]int64 // as long as the other, since a fileStat is padded
}

// convertStatAt turns the other CPU's Stat_t at an address into this one's.
func convertStatAt(address uintptr) {
	amd64, arm64 := rt.At[statAMD64](address), rt.At[statARM64](address)
	if runtime.GOARCH == "arm64" {
		s := *amd64
		*arm64 = statARM64{
			dev: s.dev, ino: s.ino, mode: s.mode, nlink: uint32(s.nlink), uid: s.uid, gid: s.gid,
			rdev: s.rdev, size: s.size, blksize: int32(s.blksize), blocks: s.blocks, times: s.times,
		}
		return
	}
	s := *arm64
	*amd64 = statAMD64{
		dev: s.dev, ino: s.ino, mode: s.mode, nlink: uint64(s.nlink), uid: s.uid, gid: s.gid,
		rdev: s.rdev, size: s.size, blksize: int64(s.blksize), blocks: s.blocks, times: s.times,
	}
}
