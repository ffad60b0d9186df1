package process

import (
	"errors"
	"fmt"
	"io"

	"github.com/acc/acc/rtlib/control"
)

// Save takes the state of a stopped program, and returns its summary.
//
// Each block is prepared on a goroutine of its own, while the program fills
// the next slots. The functions that prepare returns are then called in order.
// The block's memory and its slot number are the caller's until that call ends.
//
// If one fails, the rest of the state is received and dropped, which leaves the
// program fit to go on.
func (p *Process) Save(prepare func(slot int, block []byte) (store func() error)) (summary []byte, err error) {
	queue := make(chan chan func() error, control.Slots)
	stored := make(chan error)
	go func() {
		var err error
		for prepared := range queue {
			if store := <-prepared; err == nil {
				err = store()
			}
			p.send(control.Message{Kind: control.Ack})
		}
		stored <- err
	}()

	p.send(control.Message{Kind: control.Save})
	summary, err = p.receiveBlocks(func(slot int, block []byte) {
		prepared := make(chan func() error, 1)
		queue <- prepared
		go func() { prepared <- prepare(slot, block) }()
	})
	close(queue)
	if storeErr := <-stored; err == nil {
		err = storeErr
	}
	return summary, err
}

func (p *Process) receiveBlocks(use func(slot int, block []byte)) (summary []byte, err error) {
	for n := 0; ; n++ {
		message, err := p.receive(control.Block, control.Saved)
		switch {
		case err != nil:
			return nil, err
		case message.Kind == control.Saved:
			return []byte(message.Text), nil
		case message.Number > control.SlotSize:
			return nil, fmt.Errorf("the program sent a block of %d bytes", message.Number)
		}
		use(n%control.Slots, control.Slot(p.memory, n)[:message.Number])
	}
}

// Load hands state to a process that was started for a restore. It calls fill
// with one slot after another, until io.EOF. The program does not run yet.
func (p *Process) Load(fill func(slot []byte) (int, error)) error {
	unacknowledged := 0
	awaitAcks := func(leave int) error {
		for ; unacknowledged > leave; unacknowledged-- {
			if _, err := p.receive(control.Ack); err != nil {
				return err
			}
		}
		return nil
	}
	for n := 0; ; n++ {
		if err := awaitAcks(control.Slots - 1); err != nil {
			return err
		}
		size, err := fill(control.Slot(p.memory, n))
		if errors.Is(err, io.EOF) {
			return awaitAcks(0)
		} else if err != nil {
			return err
		}
		p.send(control.Message{Kind: control.Block, Number: uint32(size)})
		unacknowledged++
	}
}

// Launch lets a loaded program run. It reports whether the program has already
// passed the point set for it, in which case Pauses will not.
func (p *Process) Launch() (paused bool, err error) {
	p.send(control.Message{Kind: control.End})
	for {
		message, err := p.receive(control.Restored, control.Reached)
		if err != nil || message.Kind == control.Restored {
			return paused, err
		}
		paused = true
	}
}
