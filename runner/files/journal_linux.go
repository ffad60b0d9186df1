package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// An entryKind says what an entry knows of its path.
type entryKind string

const (
	// A mark is a moment to which the files can be taken back. Its path is its name, and other is the job.
	mark entryKind = "mark"

	wasAbsent  entryKind = "absent"
	wasNoLog   entryKind = "nolog"  // absent too, and opened for appending, as others may do as well
	wasShorter entryKind = "size"   // it had size bytes, the last of which had the sum
	wasKept    entryKind = "kept"   // other is a copy of it in the journal's folder, which has the sum
	wasLost    entryKind = "lost"   // there is no copy, and other says why
	wasFolder  entryKind = "folder" // an empty one
	wasLink    entryKind = "link"   // to other
	wasMoved   entryKind = "moved"  // to other
)

// An entry is written before the call that it prepares for, which may then fail or never be made.
type entry struct {
	kind           entryKind
	path, other    string
	size, modified int64
	mode, sum      uint32
}

func (e entry) isChange() bool { return e.kind != mark }

const entryFormat = "%s %q %q %d %d %o %x\n"

func (e entry) line() string {
	return fmt.Sprintf(entryFormat, e.kind, e.path, e.other, e.size, e.modified, e.mode, e.sum)
}

// A journal is a private folder with a log of entries, one a line, and the copies
// that they name. It exists only while it has more than marks to hold.
type journal struct {
	dir        string
	entries    []entry
	logged     int // how many of them are in the log
	log        *os.File
	nameSynced bool // the way to the log is on disk
}

func openJournal(dir string) (*journal, error) {
	j := &journal{dir: dir}
	info, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return nil, err
	}
	if !info.IsDir() || info.Mode()&0o022 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return nil, fmt.Errorf("%s is not a folder that you alone can write to: make it so, or remove it", dir)
	}
	text, err := os.ReadFile(j.logPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if j.entries, err = parseEntries(string(text)); err != nil {
		return nil, fmt.Errorf("%s: %w: remove its folder to go on without taking files back", j.logPath(), err)
	}
	j.logged = len(j.entries)
	return j, nil
}

// parseEntries drops a last line that was cut off, since its call was never let through.
func parseEntries(text string) (entries []entry, err error) {
	for line := range strings.Lines(text[:strings.LastIndexByte(text, '\n')+1]) {
		var e entry
		if _, err := fmt.Sscanf(line, entryFormat, &e.kind, &e.path, &e.other, &e.size, &e.modified, &e.mode, &e.sum); err != nil || e.line() != line {
			return nil, fmt.Errorf("line %d is damaged", len(entries)+1)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (j *journal) logPath() string { return filepath.Join(j.dir, "log") }

func (j *journal) copyPath(e entry) string { return filepath.Join(j.dir, filepath.Base(e.other)) }

// find returns the place of a mark, or -1.
func (j *journal) find(name string) int {
	return slices.IndexFunc(j.entries, func(e entry) bool { return e.kind == mark && e.path == name })
}

func (j *journal) add(e entry) error {
	j.entries = append(j.entries, e)
	return j.flush()
}

func lines(entries []entry) (text []byte) {
	for _, e := range entries {
		text = append(text, e.line()...)
	}
	return text
}

// open readies the log for adding to, with nothing after its logged entries.
func (j *journal) open() (err error) {
	if j.log != nil {
		return nil
	}
	if err := os.MkdirAll(j.dir, 0o700); err != nil {
		return err
	}
	j.nameSynced = false
	if j.log, err = os.OpenFile(j.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		if err = j.log.Truncate(int64(len(lines(j.entries[:j.logged])))); err != nil {
			j.close()
		}
	}
	return err
}

func (j *journal) flush() error {
	if err := j.open(); err != nil {
		return err
	}
	if _, err := j.log.Write(lines(j.entries[j.logged:])); err != nil {
		j.close()
		return err
	}
	j.logged = len(j.entries)
	return nil
}

// pop drops the last entry.
func (j *journal) pop() error {
	last := len(j.entries) - 1
	if j.logged > last {
		if err := j.open(); err != nil {
			return err
		}
		info, err := j.log.Stat()
		if err == nil {
			err = j.log.Truncate(info.Size() - int64(len(j.entries[last].line())))
		}
		if err != nil {
			return err
		}
		j.logged = last
	}
	j.dropCopies(j.entries[last:])
	j.entries = j.entries[:last]
	return nil
}

// trim is like drop, but removes the folder if only marks are left.
func (j *journal) trim(isNeedless func(n int, e entry) bool) error {
	kept, _ := j.split(isNeedless)
	if slices.ContainsFunc(kept, entry.isChange) {
		return j.drop(isNeedless)
	}
	j.close()
	j.entries, j.logged = kept, 0
	return os.RemoveAll(j.dir)
}

func (j *journal) split(isNeedless func(n int, e entry) bool) (kept, dropped []entry) {
	for n, e := range j.entries {
		if isNeedless(n, e) {
			dropped = append(dropped, e)
		} else {
			kept = append(kept, e)
		}
	}
	return kept, dropped
}

// drop rewrites the log without some entries.
func (j *journal) drop(isNeedless func(n int, e entry) bool) error {
	kept, dropped := j.split(isNeedless)
	if j.logged <= len(kept) && slices.Equal(kept[:j.logged], j.entries[:j.logged]) {
		j.entries = kept // the log has none of them
		j.dropCopies(dropped)
		return nil
	}
	next := j.logPath() + ".new"
	if err := errors.Join(os.WriteFile(next, lines(kept), 0o600), syncPath(next)); err != nil {
		return err
	}
	if err := os.Rename(next, j.logPath()); err != nil {
		return err
	}
	j.close()
	j.entries, j.logged, j.nameSynced = kept, len(kept), false
	j.dropCopies(dropped)
	return nil
}

func (j *journal) dropCopies(entries []entry) {
	for _, e := range entries {
		if e.kind == wasKept {
			_ = os.Remove(j.copyPath(e))
		}
	}
}

func (j *journal) close() {
	if j.log != nil {
		closeAll(j.log)
		j.log = nil
	}
}
