package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Undone tells what taking files back has come to.
type Undone struct {
	SetAside []SetAside
	// Lost has an error for each file that stays as the job left it.
	Lost []error
}

// An undoing takes back the entries of a journal, last first. Each step can be
// made again, and leaves the journal once it is done, so a kill does no harm.
type undoing struct {
	*journal
	*Undone
	unsettled map[string]bool // paths that are still to change
}

// undoAfter takes back all that follows the nth entry.
func (j *journal) undoAfter(n int, undone *Undone) error {
	u := &undoing{journal: j, Undone: undone, unsettled: make(map[string]bool)}
	for _, e := range j.entries[n+1:] {
		if u.unsettled[e.path] = true; e.kind == wasMoved {
			u.unsettled[e.other] = true
		}
	}
	for len(j.entries) > n+1 {
		e := j.entries[len(j.entries)-1]
		if err := u.undo(e); err != nil {
			return fmt.Errorf("taking %s back: %w; mend that, or remove %s to leave all files as they are", e.path, err, j.dir)
		}
		if err := j.pop(); err != nil {
			return err
		}
	}
	return nil
}

func (u *undoing) undo(e entry) error {
	if e.kind == mark {
		return nil
	}
	now, err := os.Lstat(e.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) {
		return err
	}
	switch e.kind {
	case wasAbsent:
		return u.clear(e.path, now)
	case wasNoLog:
		// Its other writers would go on writing to a file that had been moved away.
		if now != nil && now.Mode().IsRegular() && hasWriter(e.path) {
			return u.truncate(e.path, 0)
		}
		return u.clear(e.path, now)
	case wasShorter:
		return u.cutBack(e, now)
	case wasKept:
		return u.putBack(e, now)
	case wasLost:
		if now == nil || !e.describes(now) {
			u.Lost = append(u.Lost, fmt.Errorf("%s was changed after the checkpoint and cannot be taken back: %s", e.path, e.other))
		}
	case wasFolder:
		if now != nil && now.IsDir() {
			return nil
		}
		return errors.Join(u.clear(e.path, now), os.MkdirAll(e.path, 0o700), os.Chmod(e.path, fs.FileMode(e.mode)))
	case wasLink:
		if target, _ := os.Readlink(e.path); target != e.other {
			return errors.Join(u.clear(e.path, now), os.Symlink(e.other, e.path))
		}
	case wasMoved:
		if _, err := os.Lstat(e.other); err == nil && now == nil {
			return os.Rename(e.other, e.path)
		}
	}
	return nil
}

func (e entry) describes(now fs.FileInfo) bool {
	return now.Mode().IsRegular() && now.Size() == e.size && now.ModTime().UnixNano() == e.modified
}

// asideFolder is the nearest to a path that will stay.
func (u *undoing) asideFolder(path string) string {
	folder := filepath.Dir(path)
	for above := folder; above != filepath.Dir(above); above = filepath.Dir(above) {
		if u.unsettled[above] {
			folder = filepath.Dir(above)
		}
	}
	return folder
}

// clear frees a name. What has it is set aside, since it may be another's. A folder stays if another has put something in it.
func (u *undoing) clear(path string, now fs.FileInfo) error {
	switch {
	case now == nil:
		return nil
	case now.IsDir():
		_ = os.Remove(path)
		return nil
	}
	aside, err := createAside(u.asideFolder(path), path, 0o600)
	if err != nil {
		return err
	}
	closeAll(aside)
	if err := moveAside(path, aside.Name(), now); err != nil {
		return errors.Join(err, os.Remove(aside.Name()))
	}
	moved := SetAside{From: path, To: aside.Name()}
	if now.Mode().IsRegular() {
		moved.Bytes = now.Size()
	}
	u.SetAside = append(u.SetAside, moved)
	return nil
}

// moveAside makes a file private if it leaves its folder, which may have been its only guard.
func moveAside(path, aside string, now fs.FileInfo) error {
	if !now.Mode().IsRegular() || filepath.Dir(path) == filepath.Dir(aside) ||
		now.Sys().(*syscall.Stat_t).Nlink == 1 && os.Chmod(path, 0o600) == nil {
		return os.Rename(path, aside)
	}
	// Its mode is not ours to change.
	if _, _, err := copyFile(aside, 0, path); err != nil {
		return err
	}
	if err := syncPath(aside); err != nil {
		return err
	}
	return os.Remove(path)
}

// hasWriter reports whether a process on this host has a file open for writing, or the file is another user's.
func hasWriter(path string) bool {
	file, err := open(path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return false
	}
	defer closeAll(file)
	// A network file system may refuse every lease, which says nothing of writers.
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) == nil && system.Type == unix.NFS_SUPER_MAGIC {
		return false
	}
	err = lease(file, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES)
}

// cutBack leaves alone a file that is not the one that the job appended to.
func (u *undoing) cutBack(e entry, now fs.FileInfo) error {
	if now == nil || !now.Mode().IsRegular() || now.Size() <= e.size || sumOfEnd(e.path, e.size) != e.sum {
		return nil
	}
	return u.truncate(e.path, e.size)
}

func (u *undoing) truncate(path string, size int64) error {
	file, err := open(path, unix.O_RDWR)
	if err != nil {
		return err
	}
	defer closeAll(file)
	aside, err := cutBack(file, size, path, u.asideFolder(path))
	if aside.Bytes > 0 {
		u.SetAside = append(u.SetAside, aside)
	}
	return err
}

// putBack writes in place if it can, since the file may have other names.
func (u *undoing) putBack(e entry, now fs.FileInfo) error {
	isOriginal := func(content []byte) bool {
		return int64(len(content)) == e.size && crc32.Checksum(content, castagnoli) == e.sum
	}
	kept, err := os.ReadFile(u.copyPath(e))
	isWhole := err == nil && isOriginal(kept)
	if now != nil && now.Mode().IsRegular() && now.Size() == e.size {
		if content, err := os.ReadFile(e.path); err == nil && isOriginal(content) && (!isWhole || bytes.Equal(content, kept)) {
			_ = os.Chtimes(e.path, time.Time{}, time.Unix(0, e.modified))
			return nil
		}
	}
	if !isWhole {
		return cmp.Or(err, errors.New("its copy is damaged"))
	}
	if now != nil && now.Mode().IsRegular() && unix.Access(e.path, unix.W_OK) == nil {
		err = u.truncate(e.path, 0)
	} else {
		err = errors.Join(u.clear(e.path, now), os.MkdirAll(filepath.Dir(e.path), 0o777))
	}
	if err == nil {
		err = errors.Join(os.WriteFile(e.path, kept, 0o600), syncPath(e.path))
	}
	// These are for a file's owner only.
	_ = os.Chmod(e.path, fs.FileMode(e.mode))
	_ = os.Chtimes(e.path, time.Time{}, time.Unix(0, e.modified))
	return err
}
