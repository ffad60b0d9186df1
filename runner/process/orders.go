package process

import (
	"bytes"
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/control"
)

// Order gives a process an order that Done answers, with a file unless that is
// nil, and returns the descriptors that are not the program's. It skips whatever
// is left of an earlier exchange.
func (p *Process) Order(order control.Message, file *os.File) (reserved []int, err error) {
	if file == nil {
		p.send(order)
	} else if err := p.sendWith(order, file); err != nil {
		return nil, err
	}
	for answer := range p.messages {
		if answer.Kind == control.Done && answer.Number == control.Failed {
			return nil, errors.New(answer.Text)
		} else if answer.Kind == control.Done {
			return parseDescriptors(answer.Text)
		}
	}
	return nil, ErrHungUp
}

// sendWith passes the file along with the message's first byte.
func (p *Process) sendWith(message control.Message, file *os.File) error {
	var packet bytes.Buffer
	socket, err1 := p.socket.SyscallConn()
	passed, err2 := file.SyscallConn()
	if err := cmp.Or(err1, err2, message.Write(&packet)); err != nil {
		return err
	}
	var errWait, errSend error
	errFile := passed.Control(func(fd uintptr) {
		errWait = socket.Write(func(socket uintptr) bool {
			errSend = unix.Sendmsg(int(socket), packet.Bytes()[:1], unix.UnixRights(int(fd)), nil, unix.MSG_NOSIGNAL)
			return errSend != unix.EAGAIN
		})
	})
	if err := cmp.Or(errFile, errWait, os.NewSyscallError("sendmsg", errSend)); err != nil {
		return err
	}
	_, err := p.socket.Write(packet.Bytes()[1:])
	return err
}

// ResetMeter sets the meter for the program that a deputy is about to exec.
func (p *Process) ResetMeter(meter control.Meter) { *p.meter = meter }
