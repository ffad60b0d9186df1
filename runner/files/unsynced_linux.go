package files

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// mostUnsynced is the number of paths past which it is quicker to sync their whole file systems.
const mostUnsynced = 1024

// unsynced is what a program has changed, and may not be on disk. Each path and
// file system has the number of the last period, from mark to mark, in which it changed.
type unsynced struct {
	period  int
	paths   map[string]int
	systems map[uint64]fileSystem
}

type fileSystem struct {
	folder *os.File
	period int
}

func newUnsynced() *unsynced {
	return &unsynced{paths: make(map[string]int), systems: make(map[uint64]fileSystem)}
}

// add notes a path and its folder.
func (u *unsynced) add(path string) {
	u.paths[path], u.paths[filepath.Dir(path)] = u.period, u.period
	if len(u.paths) > mostUnsynced {
		u.widen()
	}
}

// move notes that all under one path is about to be under another.
func (u *unsynced) move(from, to string) {
	if info, err := os.Lstat(from); err == nil && info.IsDir() {
		for _, path := range slices.Collect(maps.Keys(u.paths)) {
			if rest, ok := strings.CutPrefix(path, from+"/"); ok {
				u.paths[to+"/"+rest] = u.period
			}
		}
	}
	u.add(from)
	u.add(to)
}

// widen notes file systems in the place of paths.
func (u *unsynced) widen() {
	folders := make(map[string]bool)
	for path := range u.paths {
		folders[filepath.Dir(path)] = true
	}
	for folder := range folders {
		u.addSystem(folder)
	}
	clear(u.paths)
}

// addSystem notes the file system of the nearest folder that can be opened.
func (u *unsynced) addSystem(path string) {
	folder, err := open(path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		if above := filepath.Dir(path); above != path {
			u.addSystem(above)
		}
		return
	}
	info, err := folder.Stat()
	if err != nil {
		closeAll(folder)
		return
	}
	device := identify(info).device
	if known, ok := u.systems[device]; ok {
		closeAll(folder)
		folder = known.folder
	}
	u.systems[device] = fileSystem{folder, u.period}
}

// openAll returns the calls that put all on disk, whatever is renamed meanwhile. Each must be made.
func (u *unsynced) openAll() (syncs []func() error) {
	const mostOpen = 128
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(u.paths)), func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || !info.Mode().IsRegular() && !info.IsDir()
	})
	if len(paths) > mostOpen {
		u.widen()
		paths = nil
	}
	for _, path := range paths {
		if file, err := open(path, unix.O_RDONLY|unix.O_NONBLOCK); err == nil {
			syncs = append(syncs, func() error {
				defer closeAll(file)
				return syncError(path, unix.Fsync(int(file.Fd())))
			})
		} else if !errors.Is(err, fs.ErrNotExist) {
			u.addSystem(filepath.Dir(path))
		}
	}
	for _, system := range u.systems {
		syncs = append(syncs, func() error { return syncError(system.folder.Name(), unix.Syncfs(int(system.folder.Fd()))) })
	}
	return syncs
}

// settle forgets what last changed before a period.
func (u *unsynced) settle(period int) {
	maps.DeleteFunc(u.paths, func(_ string, changed int) bool { return changed < period })
	for device, system := range u.systems {
		if system.period < period {
			closeAll(system.folder)
			delete(u.systems, device)
		}
	}
}

func syncError(path string, err error) error {
	if err == nil || errors.Is(err, unix.EINVAL) {
		return nil
	}
	return fmt.Errorf("writing %s: %w", path, err)
}

// SyncFiles puts on disk standard output, the files that the program has changed,
// open or not, their folders, and the journal's copies.
func (w *Watcher) SyncFiles() error {
	w.mu.Lock()
	period, syncs := w.unsynced.period, w.unsynced.openAll()
	w.mu.Unlock()
	if d := w.stdoutFile(); d != nil {
		syncs = append(syncs, func() error { return syncError(d.target, w.stdout.Sync()) })
	}
	// Made together, the calls share the file system's commits.
	errs := make([]error, len(syncs))
	var done sync.WaitGroup
	for i, call := range syncs {
		done.Go(func() { errs[i] = call() })
	}
	done.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unsynced.settle(period)
	return nil
}

// SyncJournal puts the journal's log on disk.
func (w *Watcher) SyncJournal() error {
	w.mu.Lock()
	paths := []string{w.recorder.logPath()}
	if !w.recorder.nameSynced {
		paths = append(paths, w.recorder.dir)
	}
	w.recorder.nameSynced = true
	w.mu.Unlock()
	for _, path := range paths {
		if err := syncPath(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err := syncError(path, err); err != nil {
			return err
		}
	}
	if len(paths) > 1 {
		_ = syncPath(filepath.Dir(w.recorder.dir)) // it may not be ours to list
	}
	return nil
}
