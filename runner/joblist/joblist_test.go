package joblist

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"7":                      "[7]",
		"1-3, 08\n10-21:5":       "[1 2 3 8 10 15 20]",
		"18446744073709551615":   "[18446744073709551615]",
		"1-10":                   "[1 2 3 4 5 6 7 8 9 10]",
		"0,1-10":                 "too many",
		"0-18446744073709551615": "too many",
		"":                       "neither", "3-1": "neither", "1-5:0": "neither", "-1": "neither", "1e3": "neither",
	} {
		if got := fmt.Sprint(Numbers[uint64](text, 10)); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func FuzzNumbersReadsWhatItReturns(f *testing.F) {
	f.Add("1-9:2, 4")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Numbers[uint64](text, 100)
		if err != nil {
			return
		}
		listed := fmt.Sprint(first)
		if second, err := Numbers[uint64](strings.Trim(listed, "[]"), 100); err != nil || fmt.Sprint(second) != listed {
			t.Errorf("%q is %v, which reads as %v, %v", text, first, second, err)
		}
	})
}

func read(text string) string {
	commands, err := Commands("f", strings.NewReader(text))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%q", commands)
}

func TestCommands(t *testing.T) {
	for text, want := range map[string]string{
		"./sim 'a b' c\\ d\n": `[{["./sim" "a b" "c d"] "f:1"}]`,
		"# note\n\n\ta >b \n": `[{["/bin/sh" "-c" "a >b"] "f:3"}]`,
		"N=1 ./sim":           `[{["/bin/sh" "-c" "N=1 ./sim"] "f:1"}]`,
		"a # it's fine":       `[{["/bin/sh" "-c" "a # it's fine"] "f:1"}]`,
		"cat caf\xe9":         `[{["cat" "caf\xe9"] "f:1"}]`,
		"a\nb 'c":             "f:2: a quote is not closed",
		"a | b \\\n c":        "f:1: the line ends in a backslash",
		"a\x00":               "f:1: this is not text",
		"\n#\n":               "f holds no command",

		strings.Repeat("#", maxFile+1): "longer than 16 MiB",
	} {
		if got := read(text); !strings.Contains(got, want) {
			t.Errorf("%.40q gives %s, want %s", text, got, want)
		}
	}
}

func FuzzCommandsAreTheSameHoweverSaved(f *testing.F) {
	f.Add("./sim 'é 1'\n\n# note\na | b\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.NewReplacer("\r", "", "\ufeff", "").Replace(strings.ToValidUTF8(text, "?"))
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, saved := range []string{windows, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r"), wide} {
			if got, want := read(saved), read(text); got != want {
				t.Errorf("%q gives %s, want %s", saved, got, want)
			}
		}
	})
}
