package keeper

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/acc/acc/runner/queue"
)

// An event that could not be stored would stop the queue for every user.
func FuzzEventsCanBeStored(f *testing.F) {
	f.Add(`{"kind": "ended", "ending": {"result": {"at": "2020-01-01T00:00:00+24:00"}}}`)
	f.Add(`{"at": "0000-01-01T00:00:00+23:00", "text": "` + strings.Repeat("x", 1<<20) + `"}`)
	f.Fuzz(func(t *testing.T, text string) {
		var event queue.Event
		if json.Unmarshal([]byte(text), &event) != nil {
			return
		}
		tame(&event)
		if data, err := json.Marshal(event); err != nil || len(data) > 32*longestText {
			t.Errorf("the event takes %d bytes: %v", len(data), err)
		}
	})
}
