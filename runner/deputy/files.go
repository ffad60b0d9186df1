//go:build linux

package deputy

import (
	"io"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A file is a descriptor that the program has just opened, or is reading or
// writing in a row. Any other call on it ends that, and whatever favour came of it.
type file struct {
	// fresh is set while nobody else can have the file's flags, which package os changes and changes back.
	fresh              bool
	flags, flagsAtHome uint64

	// streak counts those calls. It is set back when the deputy has said no.
	streak int
	// granted is when the favour came.
	granted time.Time

	ahead  []byte
	epoch  uint32
	window int
	// consumed is by how much the offset at home is behind.
	consumed int

	credit int

	direct *directFile
	// foreign says that its path leads to another file on this host, or to none.
	foreign bool
}

// A directFile is this host's own opening of a file in a shared folder.
type directFile struct {
	fd     int
	device uint64 // at home
	dirty  bool
}

const (
	// worthAsking is the streak at which the relay asks for a favour.
	worthAsking = 2
	// rebuff is the calls after which it asks again.
	rebuff = 64
)

// shortcut reports whether it has answered a call by itself. If not, it has readied the call to go home.
func (r *relay) shortcut(c *call, rule rule) bool {
	fd := int(int32(c.args[0]))
	f, streams := r.files[fd], (c.number == unix.SYS_READ || c.number == unix.SYS_WRITE) && len(c.blocks) == 1
	switch {
	case f != nil && f.direct != nil && isDirect(c.number):
		f.direct.serve(c)
		r.behind[fd] = f
		return true
	case f != nil && f.fresh && c.number == unix.SYS_FCNTL && f.controlFlags(c):
		r.behind[fd] = f
		return true
	case f != nil && streams && r.readFrom(f, c):
		r.behind[fd] = f
		return true
	case f != nil && streams && r.writeTo(f, c):
		return true
	case c.number == unix.SYS_OPENAT:
		r.askForFlags(c)
	case c.number == unix.SYS_PRLIMIT64, c.number == unix.SYS_SETRLIMIT, c.passesDescriptors:
		r.releaseFiles()
	}
	for fd := range rule.descriptors(&c.args) {
		r.release(fd)
	}
	if (streams || len(r.shared) > 0 && (c.number == unix.SYS_PREAD64 || c.number == unix.SYS_PWRITE64)) && r.watches[fd] == nil && !r.isBusy(fd) {
		r.follow(c, fd, f)
	}
	return false
}

func (r *relay) askForFlags(c *call) {
	c.favour = freshFlags
	c.then = func(result *message) {
		if result.favour == freshFlags {
			r.files[int(result.number)] = &file{fresh: true, flags: result.args[0], flagsAtHome: result.args[0]}
		}
	}
}

// controlFlags reports whether it has answered a call of fcntl.
func (f *file) controlFlags(c *call) bool {
	switch {
	case c.args[1] == unix.F_GETFL:
		finish(c.slot, int64(f.flags))
	case c.args[1] == unix.F_SETFL && (c.args[2]^f.flags)&^unix.O_NONBLOCK == 0:
		f.flags = c.args[2]
		finish(c.slot, 0)
	default:
		return false
	}
	return true
}

func (r *relay) readFrom(f *file, c *call) bool {
	size := c.blocks[0].size
	if c.number != unix.SYS_READ || size == 0 || size > len(f.ahead) {
		return false
	}
	if f.epoch != r.epoch || time.Since(f.granted) > aheadLife {
		f.window /= 4 // the program is too slow for it
		return false
	}
	if c.complete((&message{number: int64(size)}).carry(f.ahead[:size])); c.errno == 0 {
		f.ahead, f.consumed = f.ahead[size:], f.consumed+size
	}
	return true
}

// writeTo batches nothing while a file is open directly, whose calls could overtake the batch.
func (r *relay) writeTo(f *file, c *call) bool {
	size := c.blocks[0].size
	if c.number != unix.SYS_WRITE || size == 0 || size > f.credit || r.directFiles > 0 || time.Since(f.granted) > creditLife {
		return false
	}
	f.credit -= size
	finish(c.slot, int64(size))
	c.kind = batchedWrite
	r.send(&c.message)
	return true
}

// isBusy reports whether another thread has a call on the descriptor under way, which may move its offset.
func (r *relay) isBusy(fd int) bool {
	for _, c := range r.pending {
		for other := range rules[uintptr(c.number)].descriptors(&c.args) {
			if other == fd && c.kind == systemCall {
				return true
			}
		}
	}
	return false
}

// follow asks for a favour along with a call, if the program seems to be going on with the file.
func (r *relay) follow(c *call, fd int, before *file) {
	f := &file{streak: 1}
	if before != nil {
		f.streak, f.window, f.foreign = before.streak+1, before.window, before.foreign
	}
	if r.files[fd] = f; f.streak < worthAsking {
		return
	}
	switch size := int(c.args[2]); {
	case c.number == unix.SYS_WRITE && r.directFiles == 0:
		c.favour = writeCredit
	case c.number == unix.SYS_READ && size > 0 && size <= maxAhead/2:
		f.window = min(max(2*f.window, 2*size, 16<<10), maxAhead)
		c.favour, c.amount = readAhead, uint32(f.window/size*size)
	}
	if len(r.shared) > 0 && !f.foreign {
		c.favour |= directAccess
	}
	c.then = func(result *message) {
		if r.files[fd] != f {
			return
		}
		switch f.granted = time.Now(); result.favour {
		case readAhead:
			f.ahead, f.epoch = result.data(len(c.blocks)), uint32(result.args[0])
		case writeCredit:
			f.credit = int(result.amount)
		case directAccess:
			f.direct = openDirect(string(result.data(len(c.blocks))), &result.args)
			if f.foreign = f.direct == nil; !f.foreign {
				r.directFiles++
			}
		default:
			f.streak = -rebuff
		}
	}
}

// reportFiles lets home see all that the program has done, before it hears anything more.
func (r *relay) reportFiles() {
	for fd, f := range r.behind {
		r.report(fd, f)
	}
}

func (r *relay) report(fd int, f *file) {
	delete(r.behind, fd)
	if f.flags != f.flagsAtHome {
		r.catchUp(unix.SYS_FCNTL, fd, unix.F_SETFL, f.flags)
		f.flagsAtHome = f.flags
	}
	if f.consumed != 0 {
		r.catchUp(unix.SYS_LSEEK, fd, uint64(f.consumed), io.SeekCurrent)
		f.consumed = 0
	}
	if d := f.direct; d != nil && d.dirty {
		// A network file system sends what was written when any descriptor of it is closed.
		other, err := unix.FcntlInt(uintptr(d.fd), unix.F_DUPFD_CLOEXEC, 0)
		if err == nil {
			err = unix.Close(other)
		}
		if d.dirty = false; err != nil {
			r.preface = append(r.preface, &message{kind: lostWrite, number: failure(err), args: [6]uint64{uint64(fd)}})
		}
	}
}

func (r *relay) catchUp(number int64, fd int, a, b uint64) {
	r.preface = append(r.preface, &message{kind: catchUp, number: number, args: [6]uint64{uint64(fd), a, b}})
}

// release makes the descriptor at home the only truth again.
func (r *relay) release(fd int) {
	f := r.files[fd]
	if f == nil {
		return
	}
	if r.report(fd, f); f.direct != nil {
		offset, _ := unix.Seek(f.direct.fd, 0, io.SeekCurrent) // it is a regular file
		_ = unix.Close(f.direct.fd)                            // report has met any error
		r.catchUp(unix.SYS_LSEEK, fd, uint64(offset), io.SeekStart)
		r.directFiles--
	}
	delete(r.files, fd)
}

func (r *relay) releaseFiles() {
	for fd := range r.files {
		r.release(fd)
	}
}

// openDirect returns nil unless the path leads to the very file that is open at home.
func openDirect(path string, about *[6]uint64) *directFile {
	flags, offset, device, inode, size := int(about[0]), int64(about[1]), about[2], about[3], int64(about[4])
	fd, err := unix.Open(path, flags&(unix.O_ACCMODE|unix.O_APPEND|unix.O_SYNC)|unix.O_CLOEXEC|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return nil
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Ino == inode && stat.Size == size {
		if _, err := unix.Seek(fd, offset, io.SeekStart); err == nil {
			return &directFile{fd: fd, device: device}
		}
	}
	_ = unix.Close(fd)
	return nil
}

func isDirect(number int64) bool {
	switch number {
	case unix.SYS_READ, unix.SYS_READV, unix.SYS_PREAD64, unix.SYS_PREADV, unix.SYS_LSEEK, unix.SYS_FSTAT, unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		return true
	}
	return changesContent(number)
}

func changesContent(number int64) bool {
	switch number {
	case unix.SYS_WRITE, unix.SYS_WRITEV, unix.SYS_PWRITE64, unix.SYS_PWRITEV, unix.SYS_FTRUNCATE:
		return true
	}
	return false
}

func (d *directFile) serve(c *call) {
	c.args[0] = uint64(d.fd)
	result, release := execute(&c.message)
	defer release()
	d.dirty = d.dirty || changesContent(c.number)
	if stat := result.data(0); c.number == unix.SYS_FSTAT && len(stat) > 0 {
		native.PutUint64(stat[unsafe.Offsetof(unix.Stat_t{}.Dev):], d.device) // or os.SameFile would see two files
	}
	c.complete(result)
}
