package process

import (
	"bufio"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/acc/acc/rtlib/control"
)

var (
	// ErrHungUp says that the program has ended, or has become another by exec.
	ErrHungUp = errors.New("the program has closed its connection to accrun")
	// ErrNoAnswer says that Stop gave up. The program may yet answer, so it is
	// good for nothing but to be killed.
	ErrNoAnswer = errors.New("the program did not reach a save point")
	// ErrRetry says that a restore should be tried in another process.
	ErrRetry = errors.New("an address that the image needs is taken")
)

// patience is how long a program may try to stop before it refuses.
const patience = 5 * time.Second

// Pauses delivers a message when the program has passed the point set for it.
// It then stays still until Resume. The channel is closed if it hangs up.
func (p *Process) Pauses() <-chan control.Message { return p.messages }

// Resume lets the program go on until it has used pauseAt units; 0 for ever.
func (p *Process) Resume(pauseAt uint64) {
	atomic.StoreUint64(&p.meter.PauseAt, pauseAt)
	p.send(control.Message{Kind: control.Resume})
}

// Answer is Resume for a program whose request has been granted, or refused with an error.
func (p *Process) Answer(pauseAt uint64, refusal error) {
	atomic.StoreUint64(&p.meter.PauseAt, pauseAt)
	answer := control.Message{Kind: control.Resume, Number: control.Answered}
	if refusal != nil {
		answer.Text = refusal.Error()
	}
	p.send(answer)
}

// Stop holds every goroutine at a save point, and returns the descriptors that
// are not the program's own. Call Resume or Kill afterwards, even if it fails.
//
// Unless it is urgent, it waits for the program to be initialised. That may
// take for ever, so it asks now and then whether to give up.
func (p *Process) Stop(urgent bool, giveUp func() bool) (reserved []int, err error) {
	request := control.Message{Kind: control.Stop, Number: uint32(patience.Milliseconds())}
	if urgent {
		request.Text = control.Urgent
	}
	p.send(request)
	answer, err := p.receiveBefore(time.After(patience+time.Second), control.Stopped)
	for errors.Is(err, ErrNoAnswer) && !giveUp() {
		answer, err = p.receiveBefore(time.After(patience), control.Stopped)
	}
	if err != nil {
		return nil, err
	}
	return parseDescriptors(answer.Text)
}

func parseDescriptors(text string) (reserved []int, err error) {
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		fd, err := strconv.Atoi(field)
		if err != nil {
			return nil, fmt.Errorf("the program lists %q as a descriptor", field)
		}
		reserved = append(reserved, fd)
	}
	return reserved, nil
}

// Explain returns the path to the value that holds a descriptor of a stopped
// program, or "" if none does.
func (p *Process) Explain(fd int) (string, error) {
	p.send(control.Message{Kind: control.Explain, Number: uint32(fd)})
	answer, err := p.receive(control.Explained)
	return answer.Text, err
}

func (p *Process) listen() {
	defer close(p.messages)
	for in := bufio.NewReader(p.socket); ; {
		message, err := control.Read(in)
		if err != nil {
			return
		}
		select {
		case p.messages <- message:
		case <-p.closing:
			return
		}
	}
}

// send fails only if the program has hung up. The next receive reports that,
// after any last words, which say more.
func (p *Process) send(message control.Message) { _ = message.Write(p.socket) }

func (p *Process) receive(kinds ...control.Kind) (control.Message, error) {
	return p.receiveBefore(nil, kinds...)
}

// receiveBefore returns the next message, which must be of one of the kinds.
func (p *Process) receiveBefore(deadline <-chan time.Time, kinds ...control.Kind) (control.Message, error) {
	for {
		select {
		case <-deadline:
			return control.Message{}, ErrNoAnswer
		case message, open := <-p.messages:
			switch {
			case !open:
				return message, ErrHungUp
			case slices.Contains(kinds, message.Kind):
				return message, nil
			case message.Kind == control.Reached:
				// It crossed our request, and will come again after Resume.
			case message.Kind == control.Refused:
				return message, errors.New(message.Text)
			case message.Kind == control.Retry:
				return message, ErrRetry
			default:
				return message, fmt.Errorf("the program sent message %d out of turn", message.Kind)
			}
		}
	}
}
