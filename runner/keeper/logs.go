package keeper

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/store"
)

// overrun is how far a log may pass its limit while the job is being stopped.
const overrun = 16 << 20

// logs are a run's standard output and standard error.
type logs [2]*log

// A log copies a pipe to a file, which it makes when there is something to put
// there. While the disk is full it leaves the pipe unread, so the job waits.
type log struct {
	run            *run
	path           string
	reader, writer *os.File
	pipe           syscall.RawConn

	mu      sync.Mutex
	file    *os.File
	size    int64
	pending []byte // read, and not yet written
	floodAt int64  // the size at which the job was told to stop, or 0
	dropped bool
}

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func (ls *logs) open(r *run) error {
	for i, stream := range spool.Streams {
		var ends [2]int
		if err := makePipe(&ends); err != nil {
			return os.NewSyscallError("pipe2", err)
		}
		_ = unix.SetNonblock(ends[0], true)
		l := &log{run: r, path: r.spool.Log(r.id.Job, stream), reader: os.NewFile(uintptr(ends[0]), "log"), writer: os.NewFile(uintptr(ends[1]), "log")}
		l.pipe, _ = l.reader.SyscallConn()
		ls[i] = l
		go func() {
			_ = l.pipe.Read(func(uintptr) bool { return l.drainPatiently() != nil }) // until it is closed
		}()
	}
	return nil
}

// Flush puts all that has been printed in the files.
func (ls *logs) Flush() (printed image.Printed, err error) {
	for i, l := range ls {
		if err := l.drain(); err != nil {
			return printed, err
		}
		if printed[i], err = l.length(); err != nil {
			return printed, err
		}
	}
	return printed, nil
}

// Sync puts the files on disk, and does not hold up the job's printing meanwhile.
func (ls *logs) Sync() (err error) {
	for _, l := range ls {
		l.mu.Lock()
		file := l.file
		l.mu.Unlock()
		if file != nil {
			err = errors.Join(err, file.Sync(), store.SyncDir(filepath.Dir(l.path)))
		}
	}
	return err
}

// CutBack drops what was printed after a checkpoint, since it will be printed again.
func (ls *logs) CutBack(printed image.Printed) error {
	for i, l := range ls {
		if info, err := os.Stat(l.path); err == nil && info.Size() > printed[i] {
			if err := os.Truncate(l.path, printed[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// close reports whether any output was lost. The job's processes must have ended.
func (ls *logs) close() (err error) {
	for _, l := range ls {
		if l == nil {
			continue
		}
		err = errors.Join(err, l.drainPatiently())
		_, _ = l.reader.Close(), l.writer.Close()
		if l.file != nil {
			err = errors.Join(err, l.file.Sync(), l.file.Close(), store.SyncDir(filepath.Dir(l.path)))
		}
	}
	return err
}

// drainPatiently outwaits a full disk, unless the job is killed.
func (l *log) drainPatiently() error {
	err := l.drain()
	if err == nil {
		return nil
	}
	l.run.Note(fmt.Sprintf("waiting to write its output: %v", err))
	defer l.run.Note("")
	for ; err != nil; err = l.drain() {
		select {
		case <-l.run.killed.Done():
			return err
		case <-time.After(200 * time.Millisecond):
		}
	}
	return nil
}

// drain empties the pipe into the file.
func (l *log) drain() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	buffer := buffers.Get().(*[64 << 10]byte)
	defer buffers.Put(buffer)
	for data := l.pending; ; {
		if rest, err := l.write(data); err != nil {
			l.pending = append([]byte(nil), rest...)
			return err
		}
		n := 0
		_ = l.pipe.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), buffer[:]) })
		if l.pending = nil; n <= 0 {
			return nil
		}
		data = buffer[:n]
	}
}

func (l *log) write(data []byte) (rest []byte, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	if l.floodAt != 0 && l.size > l.floodAt+min(l.floodAt, overrun)+1<<20 {
		l.dropped = true
		return nil, nil
	}
	if err := l.openFile(os.O_CREATE); err != nil {
		return data, err
	}
	n, err := l.file.Write(data)
	if l.size += int64(n); l.floodAt == 0 {
		if reason := l.flood(); reason != "" {
			l.floodAt = l.size
			l.run.passLimit("output", reason)
		}
	}
	return data[n:], err
}

// flood says why the log is too long, or returns "". A log that has a good
// part of the disk must leave as much again for everyone else.
func (l *log) flood() string {
	size := uint64(l.size)
	if limit := l.run.currentLimits().Output; limit != 0 && size > limit {
		return fmt.Sprintf("too much output: the limit is %v", quantity.Size(limit))
	}
	if free, total := spool.Space(l.path); size > free && size > total/20 {
		return fmt.Sprintf("too much output: %v, with %v left on the disk", quantity.Size(size), quantity.Size(free))
	}
	return ""
}

func (l *log) openFile(flags int) error {
	if l.file != nil {
		return nil
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|flags, 0o600)
	if err == nil {
		l.file = file
		l.size, err = file.Seek(0, io.SeekEnd)
	}
	return err
}

func (l *log) length() (size int64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.dropped {
		return 0, errors.New("some of its output was dropped")
	}
	if err := l.openFile(0); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return l.size, nil
}
