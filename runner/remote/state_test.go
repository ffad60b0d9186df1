package remote

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/acc/acc/rtlib/control"
)

func saverOf(blocks [][]byte, end error) Saver {
	return func(prepare func(int, []byte) func() error) ([]byte, error) {
		for _, block := range blocks {
			if err := prepare(0, block)(); err != nil {
				return nil, err
			}
		}
		return nil, end
	}
}

// loaderOf stops after so many blocks.
func loaderOf(blocks *[][]byte, most int) Loader {
	return func(fill func([]byte) (int, error)) error {
		for slot := make([]byte, control.SlotSize); len(*blocks) < most; {
			n, err := fill(slot)
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return err
			}
			*blocks = append(*blocks, slices.Clone(slot[:n]))
		}
		return nil
	}
}

func TestOnlyChangesTravelToAHostThatRecallsTheJob(t *testing.T) {
	dir := t.TempDir()
	if !hasRoom(dir) {
		t.Skip("the disk is nearly full")
	}
	var wire bytes.Buffer
	sender, receiver, recall := newStateStream(&wire), newStateStream(&wire), NewRecall(dir)
	defer recall.Close()
	random, state := rand.New(rand.NewPCG(1, 2)), make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(state)
	for round := range 12 {
		state = slices.Insert(state, random.IntN(len(state)), []byte("a change")...)
		var blocks, got [][]byte
		for rest := state; len(rest) > 0; {
			n := min(len(rest), 1+random.IntN(1<<random.IntN(21)))
			blocks, rest = append(blocks, rest[:n]), rest[n:]
		}
		_, errOffer := receiver.send(receiver.offer(recall.state()), nil)
		errTake := sender.receive(sender.takeOffer, nil)

		// Neither end's giving up spoils the next transfer.
		_, _ = sender.send(saverOf(blocks[:3], errors.New("refused")), nil)
		if err := receiver.receive(loaderOf(new([][]byte), 100), recall); !errors.Is(err, errAbandoned) {
			t.Fatalf("round %d: a transfer that was given up gave %v", round, err)
		}
		_, _ = sender.send(saverOf(blocks, nil), nil)
		errEarly := receiver.receive(loaderOf(new([][]byte), round), nil)

		_, errSend := sender.send(saverOf(blocks, nil), nil)
		sent := wire.Len()
		err := errors.Join(errOffer, errTake, errEarly, errSend, receiver.receive(loaderOf(&got, len(blocks)+1), recall))
		if err != nil || !slices.EqualFunc(got, blocks, bytes.Equal) {
			t.Fatalf("round %d: other blocks arrived; error %v", round, err)
		}
		if round > 0 && sent > len(state)/100 {
			t.Errorf("round %d: %d bytes of %d were sent", round, sent, len(state))
		}
	}
}
