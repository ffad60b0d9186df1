// Package joblist reads the ways in which people name many jobs at once.
package joblist

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/acc/acc/runner/queue"
)

var rangeSyntax = regexp.MustCompile(`^(\d+)(?:-(\d+)(?::(\d+))?)?$`)

// Numbers reads a list such as 7, 1-200 or 1,5,10-50:10, where 10 is a step.
// Spaces separate as commas do. It refuses more than most numbers.
func Numbers[N ~uint64](text string, most int) (numbers []N, err error) {
	parts := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(parts) == 0 {
		parts = []string{text}
	}
	for _, part := range parts {
		first, last, step, ok := parseRange(part)
		switch {
		case !ok:
			return nil, fmt.Errorf("%.40q is neither a number nor a rising range such as 1-200 or 0-100:5", part)
		case (last-first)/step >= uint64(most-len(numbers)):
			return nil, fmt.Errorf("%s is too many: the most is %d", part, most)
		}
		for i := range (last-first)/step + 1 {
			numbers = append(numbers, N(first+i*step))
		}
	}
	return numbers, nil
}

func parseRange(text string) (first, last, step uint64, ok bool) {
	match := rangeSyntax.FindStringSubmatch(text)
	if match == nil {
		return 0, 0, 0, false
	}
	first, errFirst := strconv.ParseUint(match[1], 10, 64)
	last, errLast := strconv.ParseUint(cmp.Or(match[2], match[1]), 10, 64)
	step, errStep := strconv.ParseUint(cmp.Or(match[3], "1"), 10, 64)
	return first, last, step, cmp.Or(errFirst, errLast, errStep) == nil && first <= last && step > 0
}

// IDs reads the ids on a command line, of which there may be none.
func IDs(args []string) ([]queue.ID, error) {
	if len(args) == 0 {
		return nil, nil
	}
	ids, err := Numbers[queue.ID](strings.Join(args, " "), queue.MaxJobs)
	if err != nil {
		return nil, fmt.Errorf("job ids: %w", err)
	}
	return ids, nil
}
