package verify

import (
	"strings"
	"testing"
)

func TestFirstDifference(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for _, c := range []struct{ first, second, want string }{
		{"a\n" + long, "a\n" + long, ""},
		{"a\nb\n", "a\nc\n", `line 2:|  first run:  "b\n"|  second run: "c\n"`},
		{"a\n", "a\nb", `line 2:|  first run:  (no more output)|  second run: "b"`},
		{long + "1", long + "2", `line 1:|  first run:  "` + long[:40] + `1"|  second run: "` + long[:40] + `2"`},
	} {
		lines, err := firstDifference(strings.NewReader(c.first), strings.NewReader(c.second))
		if got := strings.TrimPrefix(strings.Join(lines, "|"), "stdout differs at "); got != c.want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, c.want)
		}
	}
}
