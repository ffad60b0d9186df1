package keeper

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/lease"
	"github.com/acc/acc/runner/queue"
)

// answerWithin is how long a job stands still for an order that it needs from the controller.
const answerWithin = time.Minute

var errUnanswered = errors.New("the controller has not answered")

// takeMove queues a Move or an Answer. The controller repeats a Move that may not have come.
func (r *run) takeMove(order Order) {
	if order.Verb == queue.Move {
		if order.Attempt <= r.attempt {
			return
		}
		r.attempt = order.Attempt
	}
	select {
	case r.moves <- order:
	default: // only stale answers can pile up
	}
	r.request(func(c runner.Control) {
		if r.departed {
			r.moveAsOrdered(c)
		}
	})
}

func (r *run) moveAsOrdered(c runner.Control) {
	for len(r.moves) > 0 {
		if order := <-r.moves; order.Verb == queue.Move {
			r.ensureImage(c, order)
			r.report(order, r.move(c, order))
		}
	}
}

// ensureImage gives a job that is about to leave something to go on from, should its host be lost.
func (r *run) ensureImage(c runner.Control, order Order) {
	if order.Stay != nil && r.at == r.task.Home && !r.hasImage() {
		_ = r.save(c) // it can still move
	}
}

func (r *run) hasImage() bool {
	_, err := os.Stat(r.spool.Image(r.id.Job))
	return err == nil
}

func (r *run) move(c runner.Control, order Order) (err error) {
	r.passage = runner.Passage{}
	switch {
	case order.Refusal != "":
		return errors.New(order.Refusal)
	case order.To.ID == r.at.ID:
		return nil
	}
	if r.passage, err = c.Move(order.Stay); err == nil {
		if r.at = order.To; r.departed {
			r.moved++
		}
	}
	return err
}

func (r *run) report(order Order, err error) {
	event := queue.Event{Kind: queue.Moved, Arrival: queue.Arrival{
		Attempt: order.Attempt, Host: r.at.ID, Moves: r.moved, Pause: r.passage.Pause, Bytes: r.passage.Bytes,
	}}
	if err != nil {
		event.Text = fmt.Sprintf("cannot move to %s: %v", order.To.Name, err)
	}
	r.emit(event)
}

// awaitOrder calls ask now and then, since the controller may change meanwhile.
func (r *run) awaitOrder(ask func()) (Order, error) {
	for deadline := time.After(answerWithin); ; {
		ask()
		select {
		case order := <-r.moves:
			return order, nil
		case <-time.After(answerWithin / 30):
		case <-deadline:
			return Order{}, errUnanswered
		case <-r.killed.Done():
			return Order{}, r.killed.Err()
		}
	}
}

// depart takes a job to the host where it has its slot. It has none here, so it cannot stay.
func (r *run) depart(c runner.Control) {
	defer func() { r.departed = true }()
	order, err := r.awaitOrder(func() {})
	if err == nil {
		err = r.move(c, order)
	}
	if err == nil {
		r.report(order, nil)
		r.emit(queue.Event{Kind: queue.Checkpointed})
		return
	}
	trouble := fmt.Sprintf("cannot start on another host: %v", err)
	if r.noteTrouble(trouble); c.Stop(true) != nil && !r.hasImage() {
		r.terminate(&queue.Result{ExitCode: queue.ExitLost, Reason: trouble})
	}
	r.cancel()
}

// goTo answers a program that asks to be on a host.
func (r *run) goTo(c runner.Control, host string) error {
	for host != r.at.Name {
		order, err := r.awaitOrder(func() { r.emit(queue.Event{Kind: queue.Wants, Text: host}) })
		switch {
		case err != nil:
			return err
		case order.Verb == queue.Answer && order.To.Name != host: // to an earlier question
			continue
		case order.Verb == queue.Answer && order.Refusal != "":
			return errors.New(order.Refusal)
		case order.Verb == queue.Answer:
			return nil
		}
		hadImage := r.hasImage()
		if err = r.move(c, order); !hadImage && r.hasImage() {
			r.emit(queue.Event{Kind: queue.Checkpointed})
		}
		if r.report(order, err); err == nil || order.To.Name == host {
			return err
		}
	}
	return nil
}

func (r *run) noteTrouble(trouble string) {
	r.state.Lock()
	defer r.state.Unlock()
	r.trouble = trouble
}

// renew has the job killed at that time, since it may then go on elsewhere. The
// controller lets it do so only once it has heard that this is in hand.
func (r *run) renew(until lease.Instant) (held bool) {
	r.state.Lock()
	defer r.state.Unlock()
	if r.lease != nil {
		r.lease.Extend(until)
	} else if !r.over {
		r.lease, _ = lease.Start(until, func() { // a failure shows in the result
			r.noteTrouble("its home was cut off from the cluster")
			r.cancel()
			r.signal(unix.SIGKILL)
		})
	}
	return r.lease != nil
}
