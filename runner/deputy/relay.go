//go:build linux

package deputy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/away"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/ticket"
)

// A relay carries one process's calls home.
type relay struct {
	mailbox *mailbox
	conn    net.Conn
	ticket  ticket.Ticket
	shared  []string
	workers sync.WaitGroup

	// mu is held from a call's slot to the line, so messages go in the order in which the program saw them done.
	mu        sync.Mutex
	connected sync.Cond
	guest
	process *os.Process
	line    *line // nil between sessions
	// launched is set once the program has run, and running while it does.
	launched, running bool
	over              bool // there will be no other session
	lastID            uint32
	pending           map[uint32]*call
	watches           map[int]*watched
	contents          map[*away.AccSlot][]byte // of the mappings under way

	files map[int]*file
	// behind lists those of which home has not heard the latest.
	behind      map[int]*file
	directFiles int
	epoch       uint32

	// preface goes ahead of the next message.
	preface []*message
	refused map[int64]bool
}

// Attach completes spec, which is about to be started for a restore, so that the
// process's calls go down line, a TCP connection to its deputy. Files beneath the
// shared folders are opened directly.
//
// Call detach once the process has ended. If it was never launched, the line is
// then as good as new. The caller closes it.
func Attach(spec *process.Spec, line net.Conn, t ticket.Ticket, shared []string) (detach func(), err error) {
	box, err := newMailbox()
	if err != nil {
		return nil, fmt.Errorf("cannot make the relay's mailbox: %w", err)
	}
	files := map[int]*os.File{}
	maps.Copy(files, spec.Files)
	files[away.AccBellFD], files[away.AccMailboxFD] = box.theirBell, box.file
	spec.Files, spec.Env = files, append([]string{away.AccAwayEnv + "=1"}, spec.Env...)

	r := &relay{
		mailbox: box, conn: line, ticket: t, shared: shared,
		pending: map[uint32]*call{}, watches: map[int]*watched{}, contents: map[*away.AccSlot][]byte{},
		files: map[int]*file{}, behind: map[int]*file{}, refused: map[int64]bool{},
	}
	r.connected.L = &r.mu
	r.workers.Go(r.serveProgram)
	return sync.OnceFunc(r.detach), nil
}

func (r *relay) detach() {
	r.mailbox.silence()
	_ = r.conn.SetWriteDeadline(time.Now().Add(patience)) // or a dead line could keep the lock
	r.mu.Lock()
	if r.line != nil {
		r.releaseFiles()
		r.send(&message{kind: ended})
	} else if half, ok := r.conn.(interface{ CloseWrite() error }); ok && r.launched {
		_ = half.CloseWrite() // the deputy is waiting for a handshake
	}
	r.over = true
	r.connected.Broadcast()
	r.mu.Unlock()

	_ = r.conn.SetDeadline(time.Now())
	r.workers.Wait()
	_ = r.conn.SetDeadline(time.Time{})
	r.releaseFiles()
	for _, w := range r.watches {
		_ = unix.Close(w.event)
	}
	if r.process != nil {
		_, _, _ = unix.Close(r.memory), unix.Close(r.poller), r.process.Release()
	}
	r.mailbox.close()
}

func (r *relay) serveProgram() {
	pid, fds, err := r.mailbox.meet()
	if err != nil {
		return // the process has ended, or will when it finds nobody here
	}
	r.mu.Lock()
	r.pid, r.memory, r.poller = pid, fds[0], fds[1]
	r.process, _ = os.FindProcess(pid) // it never fails on Unix
	r.mu.Unlock()
	r.workers.Go(r.serveLine)
	for slot := range r.mailbox.rung() {
		c := &call{message: message{kind: systemCall, number: int64(slot.Call)}, slot: slot, caller: slot.Caller, guest: &r.guest}
		for i, arg := range slot.Args {
			c.args[i] = uint64(arg)
		}
		r.mu.Lock()
		r.handle(c)
		r.mu.Unlock()
	}
}

// handle answers a call, or sends it home.
func (r *relay) handle(c *call) {
	// A restore makes these two before there is a deputy.
	switch {
	case c.number == away.AccRunningCall:
		r.launched, r.running = true, true
		r.send(&message{kind: running})
		finish(c.slot, 0)
		return
	case c.number == away.AccWatchCall && c.args[2] != 0:
		finish(c.slot, failure(r.watch(int(c.args[0]), c.args[1])))
		r.send(&message{kind: watch, number: int64(c.args[0])})
		return
	}
	for r.line == nil {
		if r.over {
			return
		}
		r.connected.Wait()
	}
	switch c.number {
	case away.AccWatchCall:
		r.askToWatch(c)
	case away.AccUnwatchCall:
		r.unwatch(int(c.args[0]))
		finish(c.slot, 0)
	case away.AccReportCall:
		finish(c.slot, r.fillMapping(c))
	case away.AccInterruptCall:
		for id, other := range r.pending {
			if other.caller == uintptr(c.args[0]) {
				r.send(&message{kind: interrupt, number: int64(id)})
			}
		}
		finish(c.slot, 0)
	case away.AccSpawnCall:
		r.releaseFiles()
		description := make([]byte, c.limit(1, maxTransfer))
		c.load(description, c.args[0])
		program, rest, _ := bytes.Cut(description, []byte{0})
		c.kind, c.args[0] = spawn, r.ignoredSignals()
		c.carry(slices.Concat([]byte(r.resolve(string(program))), []byte{0}, rest))
		r.forward(c)
	case away.AccStoppedCall:
		r.releaseFiles()
		r.running, c.kind = false, stopped
		r.forward(c)
	default:
		r.handleSystemCall(c)
	}
}

func (r *relay) handleSystemCall(c *call) {
	modernize(&c.message)
	if result, answered := c.aboutItself(); answered {
		finish(c.slot, result)
		return
	}
	switch rule, known := rules[uintptr(c.number)]; {
	case c.kind != systemCall:
	case known:
		r.limitWrite(c)
		if c.gather(rule); c.errno == 0 && r.shortcut(c, rule) {
			return
		}
	case c.number == unix.SYS_MMAP:
		r.mapPrivately(c)
	default:
		c.refuse(unix.ENOSYS)
	}
	r.forward(c)
}

// forward sends a call home, unless it has failed already.
func (r *relay) forward(c *call) {
	switch {
	case c.unsupported && !r.refused[c.number]:
		r.explain(c)
	case c.errno != 0:
		finish(c.slot, -int64(c.errno))
	default:
		if r.lastID++; r.lastID == 0 {
			r.lastID++
		}
		c.id, r.pending[r.lastID] = r.lastID, c
		r.reportFiles()
		r.send(&c.message)
	}
}

// explain fails a call after a line on the job's standard error, since a program may ignore the failure.
func (r *relay) explain(c *call) {
	r.refused[c.number] = true
	what := fmt.Sprintf("system call %d (%#x, %#x, %#x)", c.number, c.slot.Args[0], c.slot.Args[1], c.slot.Args[2])
	if name := refusedNames[c.number]; name != "" {
		what = name
	}
	note := fmt.Appendf(nil, "accrun: %s does not work away from home, and fails with %q\n", what, c.errno.Error())
	write := &call{slot: c.slot, guest: c.guest, then: func(result *message) { result.number = -int64(c.errno) }}
	write.kind, write.number, write.args = systemCall, unix.SYS_WRITE, [6]uint64{2, 0, uint64(len(note))}
	write.place(block{data: note, size: len(note), holder: inArguments, at: 1}, nil)
	r.forward(write)
}

var refusedNames = map[int64]string{
	unix.SYS_MMAP: "a shared or very large mapping of a file", unix.SYS_EXECVE: "exec", unix.SYS_CLONE: "fork",
	unix.SYS_OPENAT: "opening the threads or the memory of /proc/self",
}

// send drops a message between sessions. A new one is told all that still holds.
func (r *relay) send(m *message) {
	switch {
	case r.line == nil:
	case m.kind == batchedWrite:
		r.line.sendSoon(append(r.preface, m)...)
	default:
		r.line.send(append(r.preface, m)...)
	}
	r.preface = r.preface[:0]
}

// lostLineGrace lets home be the first to tell of a deputy that was killed.
const lostLineGrace = 2 * time.Second

// serveLine ends the process if the line breaks, since calls may have been half done.
func (r *relay) serveLine() {
	for r.session() == nil {
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.over {
		time.AfterFunc(lostLineGrace, func() { _ = r.process.Kill() }) // it may have ended by then
	}
	r.line, r.over = nil, true
	r.connected.Broadcast()
}

// session returns nil if the deputy has hung up in good order.
func (r *relay) session() error {
	l := newLine(r.ticket.Server(r.conn))
	for {
		m, err := l.receive()
		if err != nil {
			return err
		}
		r.mu.Lock()
		err = r.hear(l, m)
		r.mu.Unlock()
		if err != nil || m.kind == hangUp {
			return err
		}
	}
}

func (r *relay) hear(l *line, m *message) error {
	r.epoch = max(r.epoch, m.epoch)
	switch {
	case r.over:
		return io.EOF
	case m.kind == hello:
		return r.greet(l, m)
	case m.kind == answer && r.pending[m.id] != nil:
		c := r.pending[m.id]
		delete(r.pending, m.id)
		c.complete(m)
	case m.kind == ready:
		for list := m.data(0); len(list) >= 4; list = list[4:] {
			r.wake(int(wireOrder.Uint32(list)))
		}
	case m.kind == signals && r.running:
		for signal := range eachSignal(signalSet(m.number)) {
			_ = r.process.Signal(signal) // it may have just ended
		}
	case m.kind == signals:
		r.send(m)
	case m.kind == hangUp:
		r.send(m)
		r.line = nil
	default:
		return errMalformed
	}
	return nil
}

func (r *relay) greet(l *line, m *message) error {
	if string(m.data(0)) != runtime.GOARCH {
		return errors.New("home has another kind of CPU, whose system calls differ")
	}
	r.line, r.epoch, r.homePid, r.executable = l, 0, int(m.number), string(m.data(1))
	var state []*message
	for _, folder := range r.shared {
		state = append(state, (&message{kind: share}).carry([]byte(folder)))
	}
	for fd := range r.watches {
		state = append(state, &message{kind: watch, number: int64(fd)})
	}
	if r.running {
		state = append(state, &message{kind: running})
	}
	l.send(state...)
	r.connected.Broadcast()
	return nil
}

// complete hands the program the result of its call.
func (c *call) complete(result *message) {
	for i, store := range c.stores {
		if data := result.data(i); store != nil && c.blocks[i].comes != nothing && len(data) > 0 {
			store(data[:min(len(data), c.blocks[i].size)])
		}
	}
	if c.then != nil {
		c.then(result)
	}
	if c.errno != 0 {
		result.number = -int64(c.errno)
	}
	finish(c.slot, result.number)
}
