//go:build linux

package deputy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/control"
)

// The deputy starts here, and not in main, because the job waits for it, and
// because initialisation runs on the process's first thread. Children are started
// and the program is exec'd from that thread, so none sees its parent end.
func init() {
	if text, ok := os.LookupEnv(control.DeputyEnv); ok && len(os.Args) == 2 && os.Args[1] == "deputy" {
		quit(officiate(control.ParseHandover(text)))
	}
}

// quit ends the job.
func quit(err error) {
	const runnerFailed = 125
	fmt.Fprintln(os.Stderr, "accrun: the job's deputy:", err)
	os.Exit(runnerFailed)
}

// An office is the deputy's own state.
type office struct {
	socket, memory int
	// own lists the descriptors that are not the program's. It changes only while no session runs.
	own []int
	// line is a descriptor of the connection that outlasts a session, or 0.
	line    int
	session *session
	signals *signalQueue
	// errands are run by the first thread.
	errands chan func()
}

func officiate(h control.Handover) error {
	o := &office{line: h.Line, signals: catchSignals(h.Signals), errands: make(chan func())}
	if _, err := fmt.Sscanf(os.Getenv(control.Env), "%d,%d", &o.socket, &o.memory); err != nil {
		return fmt.Errorf("it was not started by a job: %w", err)
	}
	// A timer starts Go's poller, whose descriptors must be there to be counted.
	time.AfterFunc(time.Hour, nil).Stop()
	all, err := control.Descriptors()
	if err != nil {
		return err
	}
	for _, fd := range all {
		own := !control.Inheritable(fd) || fd == o.socket || fd == o.memory || fd == o.line && fd != 0
		if own {
			o.own = append(o.own, fd)
		}
		control.SetInheritable(fd, !own && slices.Contains(h.Inheritable, fd))
	}
	allowInterrupts()

	failed := make(chan error)
	go func() { failed <- o.obey() }()
	for {
		select {
		case errand := <-o.errands:
			errand()
		case err := <-failed:
			return err
		}
	}
}

func (o *office) onFirstThread(errand func()) {
	done := make(chan struct{})
	o.errands <- func() { errand(); close(done) }
	<-done
}

// obey answers the runner for as long as there is one.
func (o *office) obey() error {
	socket := &orderSocket{fd: o.socket}
	var outcome error
	for {
		done := control.Message{Kind: control.Done, Text: o.listOwn()}
		if outcome != nil {
			done.Number, done.Text = control.Failed, outcome.Error()
		}
		if err := done.Write(socket); err != nil {
			return err
		}
		order, err := control.Read(socket)
		if err != nil {
			return fmt.Errorf("its runner has gone: %w", err)
		}
		switch outcome = nil; order.Kind {
		case control.Become:
		case control.Serve:
			outcome = o.serve(order.Text, socket.passed)
			socket.passed = nil
		case control.Settle:
			if o.session != nil {
				outcome = o.session.settle()
			}
		case control.Return:
			outcome = o.comeHome(order.Text)
		default:
			outcome = fmt.Errorf("the deputy was sent message %d", order.Kind)
		}
	}
}

func (o *office) listOwn() string {
	list := make([]string, len(o.own))
	for i, fd := range o.own {
		list[i] = strconv.Itoa(fd)
	}
	return strings.Join(list, ",")
}

// adopt returns a copy of a descriptor that is out of the way of the program's.
func (o *office) adopt(fd int) (int, error) {
	high, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, o.socket)
	if err == nil {
		o.own = append(o.own, high)
	}
	return high, os.NewSyscallError("fcntl", err)
}

func (o *office) disown(fds ...int) {
	o.own = slices.DeleteFunc(o.own, func(fd int) bool { return slices.Contains(fds, fd) })
}

func (o *office) serve(text string, passed []int) (err error) {
	var stay stayOrder
	if err := json.Unmarshal([]byte(text), &stay); err != nil {
		return err
	}
	if len(passed) > 0 {
		if o.endSession(); o.line != 0 {
			_, _ = unix.Shutdown(o.line, unix.SHUT_RDWR), unix.Close(o.line) // it may be broken already
			o.disown(o.line)
		}
		o.line, err = o.adopt(passed[0])
		if err = errors.Join(err, unix.Close(passed[0])); err != nil {
			return err
		}
	}
	if o.session == nil {
		o.session, err = o.startSession(stay)
	}
	return err
}

func (o *office) endSession() {
	if o.session != nil {
		o.session.end()
		o.session = nil
	}
}

// comeHome returns only if it cannot.
func (o *office) comeHome(text string) (err error) {
	var order returnOrder
	if err := json.Unmarshal([]byte(text), &order); err != nil {
		return err
	}
	if o.session != nil {
		if err := o.session.hangUp(); err != nil {
			return err
		}
		o.endSession()
	}
	all, err := control.Descriptors()
	if err != nil {
		return err
	}
	keep := slices.DeleteFunc(all, func(fd int) bool {
		return slices.Contains(o.own, fd) && fd != o.socket && fd != o.memory && fd != o.line
	})
	h := control.Handover{Line: o.line, Inheritable: slices.DeleteFunc(slices.Clone(keep), func(fd int) bool { return !control.Inheritable(fd) })}
	path := string(order.Path)
	o.onFirstThread(func() {
		h.Signals = o.signals.waiting()
		env := []string{control.Env + "=" + os.Getenv(control.Env), control.ReturnEnv + "=" + h.String()}
		env = append(env, slices.DeleteFunc(convert[string](order.Env), func(entry string) bool { return strings.HasPrefix(entry, control.Env+"=") })...)
		err = control.Exec(path, convert[string](order.Args), env, keep)
	})
	return fmt.Errorf("cannot start %s: %w", path, err)
}

// An orderSocket is the control socket, with the descriptors that have come through it.
type orderSocket struct {
	fd     int
	passed []int
}

func (s *orderSocket) Read(p []byte) (int, error) {
	rights := make([]byte, unix.CmsgSpace(4))
	n, length, _, _, err := unix.Recvmsg(s.fd, p, rights, unix.MSG_CMSG_CLOEXEC)
	switch {
	case err == unix.EINTR:
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	_, fds := parseExtras(rights[:length])
	s.passed = append(s.passed, fds...)
	return n, nil
}

func (s *orderSocket) Write(p []byte) (int, error) { return len(p), writeAll(s.fd, p) }

func writeAll(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := unix.Write(fd, data)
		if err != nil && err != unix.EINTR {
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}
