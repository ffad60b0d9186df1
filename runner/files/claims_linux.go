package files

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// The most files that a run claims one by one, and in how many folders. Past the
// first it claims whole folders, and past the second everything.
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
	folders map[identity]*claimFolder
	held    map[claim]string // the file's path, or "" for a wider claim
	root    *os.File         // the folder for claims on everything
}

type claimFolder struct {
	*os.File
	claims int
}

type claim struct {
	folder identity
	offset int64
}

// No file has these names.
const (
	wholeFolder = "/"
	everything  = "//"
)

func claimOffset(job, name string) int64 { return int64(xxh3.HashString(job+"/"+name) >> 2) }

func setLock(folder *os.File, kind int16, offset int64) bool {
	return unix.FcntlFlock(folder.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: kind, Start: offset, Len: 1}) == nil
}

func isAnothers(folder *os.File, offset int64) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	return unix.FcntlFlock(folder.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK && lock.Len == 1
}

// claim fails if another run of the job has claimed the path. Where locks cannot be had, it succeeds.
func (c *claims) claim(job, path string) error {
	if c.folders == nil {
		c.folders, c.held = make(map[identity]*claimFolder), make(map[claim]string)
		c.root, _ = open("/", unix.O_RDONLY|unix.O_DIRECTORY)
	}
	dir, name := filepath.Split(path)
	info, err := os.Stat(dir)
	if err != nil {
		return nil
	}
	id := identify(info)
	folder := c.folders[id]
	if folder == nil {
		file, err := open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
		if err != nil {
			return nil
		}
		if folder = (&claimFolder{File: file}); len(c.folders) < mostClaimFolders {
			c.folders[id] = folder
		} else {
			defer closeAll(file)
		}
	}
	one, whole, all := claim{id, claimOffset(job, name)}, claim{id, claimOffset(job, wholeFolder)}, claimOffset(job, everything)
	switch _, isHeld := c.held[one]; {
	case isHeld:
	case c.folders[id] == nil:
		setLock(c.root, unix.F_RDLCK, all)
	case len(c.held) < mostClaims:
		c.take(one, path)
	default:
		c.take(whole, "")
	}
	if isAnothers(folder.File, one.offset) {
		return fmt.Errorf("another run of this job is writing to %s: wait for it, or stop it first", path)
	} else if isAnothers(folder.File, whole.offset) || isAnothers(c.root, all) {
		return fmt.Errorf("another run of this job is writing to many files, perhaps to %s: wait for it, or stop it first", path)
	}
	return nil
}

func (c *claims) take(wanted claim, path string) {
	folder := c.folders[wanted.folder]
	if _, isHeld := c.held[wanted]; !isHeld && setLock(folder.File, unix.F_RDLCK, wanted.offset) {
		c.held[wanted] = path
		folder.claims++
	}
}

// drop gives up the claims on some paths.
func (c *claims) drop(paths map[string]bool) {
	for held, path := range c.held {
		if !paths[path] {
			continue
		}
		folder := c.folders[held.folder]
		setLock(folder.File, unix.F_UNLCK, held.offset)
		delete(c.held, held)
		if folder.claims--; folder.claims == 0 {
			closeAll(folder.File)
			delete(c.folders, held.folder)
		}
	}
}

func (c *claims) release() {
	for _, folder := range c.folders {
		closeAll(folder.File)
	}
	closeAll(c.root)
	*c = claims{}
}
