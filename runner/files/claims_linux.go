package files

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// The most claims that a run holds, and in how many folders. Others are only checked.
const (
	mostClaims       = 1024
	mostClaimFolders = 64
)

// claims keep two runs of one job from writing to the same file.
//
// A claim is a lock on one byte of the file's folder, at an offset made from the
// job and the file's name. So it ends with its holder, leaves nothing on disk,
// and is in the way of no lock that a program takes on the file. A folder admits
// only shared locks: a run takes its own first, and then looks for another's.
type claims struct {
	// Each folder is open once, whatever its name has become, or our own locks would pass for another's.
	folders map[identity]*os.File
	held    map[claim]bool
}

type claim struct {
	folder identity
	name   string
}

// claim fails if another run of the job has claimed the path. Where locks cannot be had, it succeeds.
func (c *claims) claim(job, path string) error {
	if c.folders == nil {
		c.folders, c.held = make(map[identity]*os.File), make(map[claim]bool)
	}
	dir, name := filepath.Split(path)
	info, err := os.Stat(dir)
	if err != nil {
		return nil
	}
	wanted := claim{identify(info), name}
	folder := c.folders[wanted.folder]
	if folder == nil {
		if folder, err = open(dir, unix.O_RDONLY|unix.O_DIRECTORY); err != nil {
			return nil
		}
		if len(c.folders) < mostClaimFolders {
			c.folders[wanted.folder] = folder
		} else {
			defer closeAll(folder)
		}
	}
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: int64(xxh3.HashString(job+"/"+name) >> 2), Len: 1}
	if !c.held[wanted] && len(c.held) < mostClaims {
		c.held[wanted] = unix.FcntlFlock(folder.Fd(), unix.F_OFD_SETLK, &lock) == nil
	}
	lock.Type = unix.F_WRLCK
	if unix.FcntlFlock(folder.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK && lock.Len == 1 {
		return fmt.Errorf("another run of this job is writing to %s: wait for it, or stop it first", path)
	}
	return nil
}

func (c *claims) release() {
	for _, folder := range c.folders {
		closeAll(folder)
	}
	*c = claims{}
}
