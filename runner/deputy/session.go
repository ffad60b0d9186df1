//go:build linux

package deputy

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/control"
)

// patience is how long the deputy waits for a word from a relay that owes one.
const patience = 30 * time.Second

// A session serves one process. The goroutine that receives never sends, or both
// ends could wait for the other to read.
type session struct {
	*office
	conn, poller *os.File
	connFD       int
	pollerFD     int
	line         *line
	favours      favours

	heard   atomic.Uint64 // counts messages
	stopped atomic.Bool
	greeted chan struct{}
	over    chan struct{} // closed when nothing more will be received
	failure error         // why, unless the relay has said that it was done

	// unsent is the signals that are on their way to the line.
	unsent     atomic.Uint64
	signalling sync.Mutex

	workers sync.WaitGroup
	mu      sync.Mutex
	threads map[uint32]int // of the calls under way, by id
}

// A fileConn is a connection under a descriptor of our choice. TLS uses no more of it.
type fileConn struct {
	*os.File
}

func (fileConn) LocalAddr() net.Addr  { return nil }
func (fileConn) RemoteAddr() net.Addr { return nil }

func (o *office) startSession(stay stayOrder) (*session, error) {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	s := &session{office: o, greeted: make(chan struct{}), over: make(chan struct{}), threads: map[uint32]int{}}
	var errPoller, errConn error
	s.pollerFD, errPoller = o.adopt(poller)
	s.connFD, errConn = o.adopt(o.line)
	if err := errors.Join(errPoller, errConn, unix.SetNonblock(poller, true), unix.SetNonblock(o.line, true), unix.Close(poller)); err != nil {
		return nil, err
	}
	s.conn, s.poller = os.NewFile(uintptr(s.connFD), "line"), os.NewFile(uintptr(s.pollerFD), "poller")
	s.line = newLine(stay.Ticket.Client(fileConn{s.conn}))
	s.workers.Go(func() {
		s.line.send((&message{kind: hello, number: int64(os.Getpid())}).carry([]byte(runtime.GOARCH)).carry(stay.Executable))
		close(s.greeted)
		s.reportReadiness()
	})
	s.workers.Go(func() {
		<-s.greeted
		s.failure = s.receive()
		o.signals.deliverTo(nil)
		close(s.over)
		s.interruptAll()
	})
	return s, nil
}

// end returns once nothing more will be done for the process.
func (s *session) end() {
	_, _ = s.conn.Close(), s.poller.Close()
	s.workers.Wait()
	s.disown(s.connFD, s.pollerFD)
}

func (s *session) receive() error {
	for {
		m, err := s.line.receive()
		if err != nil && s.heard.Load() == 0 {
			return nil // the process has ended without a word
		} else if err != nil {
			return fmt.Errorf("its connection to the other host is broken: %w", err)
		}
		s.heard.Add(1)
		switch m.kind {
		case systemCall:
			s.begin(m)
		case batchedWrite:
			if err := writeAll(int(m.args[0]), m.data(0)); err != nil {
				quitOverWrite(int(m.args[0]), err)
			}
		case lostWrite:
			quitOverWrite(int(m.args[0]), unix.Errno(-m.number))
		case catchUp:
			if _, _, errno := unix.Syscall(uintptr(m.number), uintptr(m.args[0]), uintptr(m.args[1]), uintptr(m.args[2])); errno != 0 {
				quit(fmt.Errorf("cannot bring descriptor %d up to date: %w", m.args[0], errno))
			}
		case watch:
			event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(m.number)}
			result := failure(unix.EpollCtl(s.pollerFD, unix.EPOLL_CTL_ADD, int(m.number), &event))
			s.answerLater(m, func() int64 { return result })
		case unwatch:
			_ = unix.EpollCtl(s.pollerFD, unix.EPOLL_CTL_DEL, int(m.number), nil) // the program may have closed it
		case interrupt:
			s.interrupt(func(id uint32) bool { return id == uint32(m.number) })
		case spawn:
			s.answerLater(m, func() int64 { return s.spawn(m.data(0), m.args[0]) })
		case provide:
			s.answerLater(m, func() int64 { return provideFile(m.data(0), int(m.number)) })
		case stopped:
			s.signals.deliverTo(nil)
			s.signals.add(m.args[0])
			s.stopped.Store(true)
			s.answerLater(m, func() int64 { s.flushSignals(); return 0 })
		case running:
			s.stopped.Store(false)
			s.signals.deliverTo(s.sendSignals)
		case share:
			s.favours.shared = append(s.favours.shared, string(m.data(0)))
		case signals:
			s.signals.add(signalSet(m.number))
		case hangUp, ended:
			return nil
		default:
			return errMalformed
		}
	}
}

func (s *session) answerLater(m *message, work func() int64) {
	if m.id != 0 {
		s.workers.Go(func() { s.tell(&message{kind: answer, id: m.id, number: work()}) })
	}
}

// tell sends something from which the program could learn that a file has changed.
func (s *session) tell(m *message) {
	m.epoch = s.favours.review()
	s.line.send(m)
}

func (s *session) sendSignals(set signalSet) {
	s.unsent.Or(set)
	s.workers.Go(s.flushSignals)
}

func (s *session) flushSignals() {
	s.signalling.Lock()
	defer s.signalling.Unlock()
	if set := s.unsent.Swap(0); set != 0 {
		s.tell(&message{kind: signals, number: int64(set)})
	}
}

// begin makes a call on a thread of its own, since it may wait.
func (s *session) begin(call *message) {
	if errno := s.vet(call); errno != 0 {
		s.answerLater(call, func() int64 { return -int64(errno) })
		return
	}
	s.setThread(call.id, 0)
	s.workers.Go(func() {
		runtime.LockOSThread()
		s.setThread(call.id, unix.Gettid())
		result, release := execute(call)
		s.mu.Lock()
		delete(s.threads, call.id)
		s.mu.Unlock()
		runtime.UnlockOSThread()
		s.favours.grant(call, result)
		s.tell(result)
		release()
	})
}

// vet keeps the program's calls off the deputy's own descriptors.
func (s *session) vet(call *message) unix.Errno {
	rule, known := rules[uintptr(call.number)]
	if !known {
		return unix.ENOSYS
	}
	for fd := range rule.descriptors(&call.args) {
		if slices.Contains(s.own, fd) {
			return unix.EBADF
		}
		s.favours.forget(fd)
	}
	return 0
}

func (s *session) setThread(id uint32, thread int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.threads[id] = thread
}

// interrupt reports whether any call is under way. One that is only about to wait is missed, so callers try again.
func (s *session) interrupt(wanted func(id uint32) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, thread := range s.threads {
		if thread != 0 && wanted(id) {
			_ = unix.Tgkill(os.Getpid(), thread, interruptSignal) // the thread is there while it is listed
		}
	}
	return len(s.threads) > 0
}

// interruptAll keeps a process that is gone from taking input that is meant for the next.
func (s *session) interruptAll() {
	for s.interrupt(func(uint32) bool { return true }) {
		time.Sleep(time.Millisecond)
	}
}

func (s *session) reportReadiness() {
	raw, _ := s.poller.SyscallConn() // it fails only for nil
	events := make([]unix.EpollEvent, 256)
	_ = raw.Read(func(poller uintptr) bool { // until it is closed
		for {
			n, err := unix.EpollWait(int(poller), events, 0)
			if err == unix.EINTR {
				continue
			} else if n <= 0 {
				return false
			}
			var list []byte
			for _, event := range events[:n] {
				list = wireOrder.AppendUint32(list, uint32(event.Fd))
			}
			s.line.send((&message{kind: ready}).carry(list))
		}
	})
}

// settle has nothing to wait for if the program is stopped, since it does not stop before the deputy has caught up.
func (s *session) settle() error {
	if s.stopped.Load() {
		return nil
	}
	return s.awaitEnd()
}

// hangUp ends the session so that the connection can carry another.
func (s *session) hangUp() error {
	go func() {
		<-s.greeted
		_ = s.poller.Close() // nothing may follow the last message
		s.line.send(&message{kind: hangUp})
	}()
	return s.awaitEnd()
}

func (s *session) awaitEnd() error {
	for {
		heard := s.heard.Load()
		select {
		case <-s.over:
			return s.failure
		case <-time.After(patience):
			if s.heard.Load() == heard {
				_ = unix.Shutdown(s.connFD, unix.SHUT_RDWR) // so that a relay which comes back ends its process
				return fmt.Errorf("the other host has not answered the deputy for %v", patience)
			}
		}
	}
}

// quitOverWrite ends a job that has been told of a write's success, and so would be wrong from here on.
func quitOverWrite(fd int, err error) {
	name, _ := os.Readlink(ownLink(fd)) // the error matters more
	quit(fmt.Errorf("a write to %s has failed after the program went on: %w", name, err))
}

func ownLink(fd int) string { return fmt.Sprint("/proc/self/fd/", fd) }

// provideFile returns a descriptor from which the content can be read.
func provideFile(content []byte, flags int) int64 {
	fd, err := unix.MemfdCreate("proc", unix.MFD_CLOEXEC)
	if err != nil {
		return failure(err)
	}
	if _, err := unix.Pwrite(fd, content, 0); err != nil {
		_ = unix.Close(fd)
		return failure(err)
	}
	control.SetInheritable(fd, flags&unix.O_CLOEXEC == 0)
	return int64(fd)
}
