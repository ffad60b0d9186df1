package store

import (
	"context"
	"io/fs"
	"os"
	"syscall"

	"github.com/acc/acc/rtlib/image"
)

// smallImage is the size below which each checkpoint has a file of its own. That
// costs little, and no damage can then take it and the previous one together.
const smallImage = 1 << 20

// A last is the checkpoint that the job last saved or was restored from. A nil one is none.
type last struct {
	source *Source
	seen   fs.FileInfo

	cancel  context.CancelFunc
	indexed chan struct{}
	index   *image.Basis
}

// GoOnFrom takes over the source from which the job has been restored.
func (s *Store) GoOnFrom(source *Source) {
	s.last.close()
	ctx, cancel := context.WithCancel(context.Background())
	l := &last{source: source, cancel: cancel, indexed: make(chan struct{})}
	l.retouch()
	s.last = l
	isNewest := l.isAt(s.path) && source.root == source.header.Newest
	go func() {
		defer close(l.indexed)
		// Reading it back also keeps the next checkpoint from counting on a damaged pack.
		if isNewest && l.isWorthAddingTo() {
			l.index, _ = source.Basis(ctx)
		}
	}()
}

// GoOn readies the store for the next checkpoint, after one has been committed.
func (s *Store) GoOn() {
	s.last.close()
	s.last = nil
	if source, err := Read(s.path); err == nil {
		s.GoOnFrom(source)
	}
}

// isWorthAddingTo bounds the garbage in a file.
func (l *last) isWorthAddingTo() bool {
	live, err := l.source.Stored()
	return err == nil && live >= smallImage && l.source.Size <= live+live*3/4
}

// basis returns nil if the next checkpoint must go to a new file.
func (l *last) basis() *image.Basis {
	if l == nil {
		return nil
	}
	<-l.indexed
	return l.index
}

// isUntouched reports whether file is the checkpoint's, as it was left, private, and with no other name.
func (l *last) isUntouched(file *os.File) bool {
	now, err := file.Stat()
	return err == nil && l.seen != nil && os.SameFile(now, l.seen) && now.Size() == l.seen.Size() &&
		now.ModTime().Equal(l.seen.ModTime()) && now.Mode() == 0o600 && now.Sys().(*syscall.Stat_t).Nlink == 1
}

func (l *last) retouch() {
	if l != nil {
		l.seen, _ = l.source.file.Stat()
	}
}

func (l *last) isAt(path string) bool { return l != nil && isAt(l.source.file, path) }

func (l *last) close() {
	if l != nil {
		l.cancel()
		<-l.indexed
		l.source.Close()
	}
}
