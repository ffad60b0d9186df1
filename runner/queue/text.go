package queue

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"
	"unique"
)

// A Text is an argument, a path or a name: any bytes. In JSON it is a string,
// or {"base64": "..."} if it is not UTF-8, which a string would mangle.
type Text string

type rawText struct {
	Bytes []byte `json:"base64"`
}

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(rawText{[]byte(t)})
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Text) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var raw rawText
	err := json.Unmarshal(data, &raw)
	*t = Text(raw.Bytes)
	return err
}

// Convert changes strings to texts, or back.
func Convert[To, From ~string](from []From) []To {
	to := make([]To, len(from))
	for i := range from {
		to[i] = To(from[i])
	}
	return to
}

// An Environment is a list of NAME=value. Equal ones share their memory, since
// a script may submit the same one a hundred thousand times.
type Environment struct{ joined unique.Handle[string] }

// NewEnvironment makes an environment of entries that hold no NUL.
func NewEnvironment(entries []string) Environment {
	if len(entries) == 0 {
		return Environment{}
	}
	return Environment{unique.Make(strings.Join(entries, "\x00"))}
}

// Entries returns the list.
func (e Environment) Entries() []string {
	if e == (Environment{}) {
		return nil
	}
	return strings.Split(e.joined.Value(), "\x00")
}

// MarshalJSON writes a list of [Text].
func (e Environment) MarshalJSON() ([]byte, error) {
	if entries := e.Entries(); entries != nil && utf8.ValidString(e.joined.Value()) {
		return json.Marshal(entries) // the same, several times as fast
	}
	return json.Marshal(Convert[Text](e.Entries()))
}

// UnmarshalJSON reads a list of [Text].
func (e *Environment) UnmarshalJSON(data []byte) error {
	var entries []string
	if json.Unmarshal(data, &entries) != nil {
		var texts []Text
		if err := json.Unmarshal(data, &texts); err != nil {
			return err
		}
		entries = Convert[string](texts)
	}
	for _, entry := range entries {
		if strings.Contains(entry, "\x00") {
			return errors.New("an environment variable holds a NUL")
		}
	}
	*e = NewEnvironment(entries)
	return nil
}
