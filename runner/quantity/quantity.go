// Package quantity reads the counts, sizes and intervals that people type.
// Each type is a flag value, zero until set; the word "none" sets the largest
// value there is, which lifts a limit.
package quantity

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const none = "none"

// A Count is written 5000, 5_000, 5e9 or 5G.
type Count uint64

// Set parses text.
func (c *Count) Set(text string) error {
	value, ok := parse(text, map[string]int64{"": 1000})
	if !ok || !value.IsInt() {
		return errors.New("want a whole number such as 5000, 5_000, 5e9 or 5G")
	}
	return assign(c, value)
}

// Type names the value in help.
func (Count) Type() string { return "N" }

func (c Count) String() string {
	if c == 0 {
		return "0"
	}
	return strings.ReplaceAll(humanize.BigComma(new(big.Int).SetUint64(uint64(c))), ",", "_")
}

// A Size is a number of bytes. As in GNU's tools, 512M and 512MiB count in
// powers of 1024, and 512MB in powers of 1000.
type Size uint64

// Set parses text.
func (s *Size) Set(text string) error {
	value, ok := parse(text, map[string]int64{"": 1024, "i": 1024, "ib": 1024, "b": 1000})
	if !ok {
		return errors.New("want a size such as 512M, 512MB, 512MiB or 1.5g")
	}
	return assign(s, value)
}

// Type names the value in help.
func (Size) Type() string { return "SIZE" }

func (s Size) String() string {
	if s == 0 {
		return "0"
	}
	return humanize.IBytes(uint64(s))
}

// A Share is CPU time in thousandths of one core, written 50% or 200%.
type Share uint64

// Set parses text.
func (s *Share) Set(text string) error {
	if text == none {
		*s = math.MaxUint64
		return nil
	}
	number, signed := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(number, 64)
	if !signed || err != nil || !(percent >= 0.1 && percent <= 1e6) {
		return errors.New("want a share of one core, from 0.1% up, such as 50% or 200%")
	}
	*s = Share(math.Round(percent * 10))
	return nil
}

// Type names the value in help.
func (Share) Type() string { return "PERCENT" }

func (s Share) String() string {
	if s == 0 {
		return "0"
	}
	return strconv.FormatFloat(float64(s)/10, 'f', -1, 64) + "%"
}

// An Interval is a positive duration, written as in Go.
type Interval time.Duration

// Set parses text.
func (i *Interval) Set(text string) error {
	if text == none {
		*i = math.MaxInt64
		return nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration <= 0 {
		return errors.New("want a duration such as 30s, 10m or 1h30m")
	}
	*i = Interval(duration)
	return nil
}

// Type names the value in help.
func (Interval) Type() string { return "DURATION" }

func (i Interval) String() string {
	if i == 0 {
		return "0"
	}
	return time.Duration(i).String()
}

var syntax = regexp.MustCompile(`^(\d+(?:_\d+)*(?:\.\d+)?(?:e\+?\d{1,2})?) ?(?:([kmgtp])(i?b?)|(b?))$`)

// parse reads a number, a prefix such as k, and an ending. The ending picks
// from bases what one step of prefix is worth.
func parse(text string, bases map[string]int64) (*big.Rat, bool) {
	if text == none {
		text = strconv.FormatUint(math.MaxUint64, 10)
	}
	match := syntax.FindStringSubmatch(strings.ToLower(text))
	if match == nil {
		return nil, false
	}
	number, prefix, ending := match[1], match[2], match[3]+match[4]
	base, known := bases[ending]
	value, ok := new(big.Rat).SetString(strings.ReplaceAll(number, "_", ""))
	if !known || !ok {
		return nil, false
	}
	if prefix != "" {
		for range 1 + strings.Index("kmgtp", prefix) {
			value.Mul(value, big.NewRat(base, 1))
		}
	}
	return value, true
}

func assign[T ~uint64](target *T, value *big.Rat) error {
	whole := new(big.Int).Quo(value.Num(), value.Denom())
	switch {
	case whole.Sign() == 0:
		return errors.New(`want at least 1, or "none" for no limit`)
	case !whole.IsUint64():
		return errors.New(`too large; say "none" for no limit`)
	}
	*target = T(whole.Uint64())
	return nil
}
