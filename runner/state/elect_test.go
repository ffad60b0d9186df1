package state

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/acc/acc/runner/queue"
)

func TestADeposedControllerChangesNothing(t *testing.T) {
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "etcd"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.external = true
	commit := func(term Term, next queue.ID) error {
		return term.Commit(t.Context(), queue.Changes{Settings: &queue.Settings{Next: next}})
	}
	var terms [2]Term
	for i := range terms {
		if terms[i], err = s.Campaign(t.Context(), Leader{}, time.Minute); err != nil {
			t.Fatal(err)
		}
		if err := commit(terms[i], queue.ID(i)); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			terms[0].Resign()
		}
	}
	defer terms[1].Resign()

	_, errLease := terms[0].Grant(t.Context(), 1, time.Minute)
	if err := commit(terms[0], 9); !errors.Is(err, ErrDeposed) || !errors.Is(errLease, ErrDeposed) {
		t.Errorf("the deposed controller got %v for a commit, and %v for a lease", err, errLease)
	}
	if stored, err := s.Load(t.Context()); err != nil || stored.Settings.Next != 1 {
		t.Errorf("got %+v, %v; want what the second controller stored", stored.Settings, err)
	}
}
