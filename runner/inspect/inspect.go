// Package inspect shows what an image holds.
package inspect

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/store"
)

// Contents describes an image.
type Contents struct {
	image.Manifest
	control.Summary
	Finished   bool  `json:"finished"`
	ImageBytes int64 `json:"image_bytes"`
}

// Read checks an image from end to end, and describes it.
func Read(name string) (*Contents, error) {
	source, err := store.Read(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	summary, err := source.Finish()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	_, unfinished := store.PeekEnding(name)
	c := &Contents{Manifest: source.Manifest, Finished: unfinished == nil, ImageBytes: source.Size}
	if err := json.Unmarshal(summary, &c.Summary); err != nil {
		return nil, fmt.Errorf("%s: cannot read the program's summary: %w", name, err)
	}
	return c, nil
}

// WriteJSON writes the description for programs.
func (c *Contents) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(c)
}
