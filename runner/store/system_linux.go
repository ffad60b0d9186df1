package store

import (
	"os"

	"golang.org/x/sys/unix"
)

func startWriteback(file *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE) // it is only a hint
}

func reserve(file *os.File, offset, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, size) // and so is this
}

// fileOwner tells whose files this thread makes.
func fileOwner() int {
	uid, _ := unix.SetfsuidRetUid(-1) // changes nothing
	return uid
}
