package queue

import (
	"encoding/json"
	"strings"
	"testing"
)

func FuzzTextSurvivesJSON(f *testing.F) {
	f.Add("plain", "A=1")
	f.Add("{\xff", "B=\xc3")
	f.Fuzz(func(t *testing.T, text, entry string) {
		type pair struct {
			Text Text
			Env  Environment
		}
		var got pair
		want := pair{Text(text), NewEnvironment(strings.Split(entry, "\x00"))}
		data, err := json.Marshal(want)
		if err == nil {
			err = json.Unmarshal(data, &got)
		}
		if err != nil || got != want {
			t.Errorf("%q and %q became %s: %v", text, entry, data, err)
		}
	})
}
