package bench

import (
	"errors"
	"strconv"
)

// A Size is the scale passed to a suite's programs, whose work grows in
// proportion. It is a flag value.
type Size int

// The named sizes.
const (
	Small  Size = 1
	Medium Size = 2
	Large  Size = 10
)

// Set takes a size's name, or a scale.
func (s *Size) Set(text string) error {
	size, named := map[string]Size{"small": Small, "medium": Medium, "large": Large}[text]
	if !named {
		scale, err := strconv.Atoi(text)
		if err != nil || scale < 1 {
			return errors.New("want small, medium, large or a positive number")
		}
		size = Size(scale)
	}
	*s = size
	return nil
}

func (s Size) String() string { return strconv.Itoa(int(s)) }

// Type names the value in a command's help.
func (Size) Type() string { return "size" }
