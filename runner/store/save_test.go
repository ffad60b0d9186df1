package store

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/acc/acc/rtlib/image"
)

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

// saveState returns how many bytes it wrote.
func saveState(s *Store, state []byte) int64 {
	checkpoint := must(s.Begin())
	defer checkpoint.Close()
	must(0, checkpoint.Hurry())
	for block := range slices.Chunk(state, image.BlockSize) {
		must(0, checkpoint.WriteState(block))
	}
	must(0, checkpoint.Commit(&image.Manifest{Args: []string{"job"}}))
	s.GoOn()
	return checkpoint.Written()
}

func stateOf(source *Source) (state []byte) {
	defer source.Close()
	for block := make([]byte, image.BlockSize); ; {
		n, err := source.ReadState(block)
		if errors.Is(err, io.EOF) {
			return state
		}
		state = append(state, block[:must(n, err)]...)
	}
}

func earlierState(name string) []byte {
	for source := range Earlier(name) {
		return stateOf(source)
	}
	return nil
}

func TestTwoCheckpointsAreKeptAndTheRestCollected(t *testing.T) {
	for _, size := range []int{smallImage / 2, 2 * smallImage} {
		t.Chdir(t.TempDir())
		s := must(Open("image"))
		random, state := rand.New(rand.NewPCG(1, 2)), noise(size)
		var before []byte
		var written int64
		const saves = 20
		for n := range saves {
			written += saveState(s, state)
			if !bytes.Equal(stateOf(must(Read("image"))), state) || !bytes.Equal(earlierState("image"), before) {
				t.Fatalf("%d bytes, save %d: the last two checkpoints do not read back", size, n)
			}
			var used int64
			for _, entry := range must(os.ReadDir(".")) {
				used += must(entry.Info()).Size()
			}
			if used > int64(3*size) {
				t.Fatalf("%d bytes, save %d: the folder holds %d", size, n, used)
			}
			before = slices.Clone(state)
			changed := state[random.IntN(size-size/10):][:size/10]
			for i := range changed {
				changed[i]++
			}
		}
		if s.Close(); size > smallImage && written > int64(saves*size/4) {
			t.Errorf("with a tenth of %d bytes changed each time, %d saves wrote %d", size, saves, written)
		}
	}
}

func TestOnlyAnUntouchedImageIsAddedTo(t *testing.T) {
	state := noise(2 * smallImage)
	for how, touch := range map[string]func() error{
		"moved":   func() error { return os.Rename("image", "kept") },
		"linked":  func() error { return os.Link("image", "kept") },
		"emptied": func() error { return os.Truncate("image", 0) },
	} {
		t.Chdir(t.TempDir())
		s := must(Open("image"))
		saveState(s, state)
		s.last.basis()
		must(0, touch())
		if written := saveState(s, state); written < int64(len(state)) || !bytes.Equal(stateOf(must(Read("image"))), state) {
			t.Errorf("%s: the next save wrote %d bytes", how, written)
		}
		s.Close()
	}
}

func TestASaveThatIsCutOffLeavesTheImage(t *testing.T) {
	t.Chdir(t.TempDir())
	s := must(Open("image"))
	defer s.Close()
	state := noise(2 * smallImage)
	saveState(s, state)
	whole := must(os.ReadFile("image"))

	checkpoint := must(s.Begin())
	must(0, checkpoint.WriteState(bytes.Repeat([]byte("other"), image.BlockSize/5)))
	must(checkpoint.Finish(&image.Manifest{Args: []string{"job"}}))
	if !bytes.Equal(stateOf(must(Read("image"))), state) {
		t.Error("a save counts before it is committed")
	}
	if checkpoint.Close(); !bytes.Equal(must(os.ReadFile("image")), whole) {
		t.Error("a failed save changed the file")
	}
}

func TestOnlyTheCheckpointBeforeIsOfferedAndPromoted(t *testing.T) {
	for _, inNewFile := range []bool{false, true} {
		t.Chdir(t.TempDir())
		s, state := must(Open("image")), noise(2*smallImage)
		for n := range byte(3) {
			if state[0] = n; n == 2 && inNewFile {
				must(0, os.Chmod("image", 0o640))
			}
			saveState(s, state)
		}
		s.Close()
		offered := slices.Collect(Earlier("image"))
		if len(offered) != 1 {
			t.Fatalf("%d checkpoints are offered", len(offered))
		}
		must(0, offered[0].Promote("image"))
		if stateOf(offered[0])[0] != 1 || stateOf(must(Read("image")))[0] != 1 || earlierState("image") != nil {
			t.Error("the checkpoint before is not the image's only one")
		}
	}
}
