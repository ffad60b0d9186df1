package keeper

import (
	"strings"
	"time"

	"github.com/acc/acc/runner/queue"
)

// longestText is the most bytes that are believed of any text in an event.
const longestText = 4 << 10

// tame makes an event fit to be stored and passed on, whoever made it up.
func tame(e *queue.Event) {
	texts, times := []*string{&e.Text, &e.Ending.Trouble, (*string)(&e.Kind)}, []*time.Time{&e.At}
	if result := e.Ending.Result; result != nil {
		texts, times = append(texts, &result.Reason, &result.Limit), append(times, &result.At)
	}
	for _, text := range texts {
		if len(*text) > longestText {
			*text = strings.ToValidUTF8((*text)[:longestText], "") + "..."
		}
	}
	for _, at := range times {
		if now := time.Now(); at.After(now) || at.Unix() < 0 {
			*at = now
		}
		*at = at.UTC()
	}
	e.Ending.Unstarted = false // only the daemon can know
}

func tameAll(history []queue.Event) []queue.Event {
	for i := range history {
		tame(&history[i])
	}
	return history
}
