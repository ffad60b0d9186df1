//go:build !linux

package files

import (
	"errors"
	"io"
	"os"

	"github.com/acc/acc/rtlib/image"
)

// This file stands in for the package elsewhere than on Linux. The others document it.

var errNeedsLinux = errors.New("running a job needs Linux, whose /proc shows a program's open files")

type (
	Program interface {
		Pid() int
		Explain(fd int) (string, error)
	}
	Snapshot struct {
		Dir   string
		Umask int
		Files []image.File
	}
	SetAside struct {
		From, To string
		Bytes    int64
	}
	Undone struct {
		SetAside []SetAside
		Lost     []error
	}
	Moment  struct{ Job, Name string }
	Table   struct{ Files map[int]*os.File }
	Watcher struct{}
)

func Inherited() (map[int]*os.File, error)                        { return nil, errNeedsLinux }
func Withhold() ([]int, error)                                    { return nil, errNeedsLinux }
func Capture(Program, []int, map[int]*os.File) (*Snapshot, error) { return nil, errNeedsLinux }
func Reopen(*image.Reader, map[int]*os.File) (*Table, error)      { return nil, errNeedsLinux }
func Watch(string, *os.File, func(error)) (*Watcher, error)       { return nil, errNeedsLinux }

// Since those fail, nothing below is ever called.

func Checkpoint(*image.Manifest) Moment { return Moment{} }

func (*Snapshot) Close()                            {}
func (*Snapshot) MarkStopped(*image.Manifest)       {}
func (*Snapshot) Sum() error                        { return errNeedsLinux }
func (*Snapshot) Sync() error                       { return errNeedsLinux }
func (*Snapshot) WriteContents(*image.Writer) error { return errNeedsLinux }

func (*Table) Close()                      {}
func (*Table) Rewind() ([]SetAside, error) { return nil, errNeedsLinux }

func (*Watcher) Begin(Moment, bool)                                   {}
func (*Watcher) Claim(*image.Manifest) error                          { return errNeedsLinux }
func (*Watcher) Clear()                                               {}
func (*Watcher) Close()                                               {}
func (*Watcher) Conflict() error                                      { return errNeedsLinux }
func (*Watcher) CopyStdout(image.Stdout) io.Reader                    { return nil }
func (*Watcher) Find(string) (Moment, bool)                           { return Moment{}, false }
func (*Watcher) Mark(Moment, []image.File)                            {}
func (*Watcher) Name() uint64                                         { return 0 }
func (*Watcher) ReadAhead(int)                                        {}
func (*Watcher) RefillStdout(*image.Reader) error                     { return errNeedsLinux }
func (*Watcher) Stdout() image.Stdout                                 { return image.Stdout{} }
func (*Watcher) Sum(*Snapshot) error                                  { return errNeedsLinux }
func (*Watcher) Undo(Moment, func() error, ...string) (Undone, error) { return Undone{}, errNeedsLinux }
func (*Watcher) Keep(...Moment)                                       {}
func (*Watcher) Knows(string) bool                                    { return false }
func (*Watcher) SyncFiles() error                                     { return errNeedsLinux }
func (*Watcher) SyncJournal() error                                   { return errNeedsLinux }
func (*Watcher) Unmark(Moment)                                        {}
