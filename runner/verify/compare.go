package verify

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// compare says how the second trial differs from the first.
func compare(first, second *trial) ([]string, error) {
	a, err := os.Open(first.stdout)
	if err != nil {
		return nil, err
	}
	defer func() { _ = a.Close() }()
	b, err := os.Open(second.stdout)
	if err != nil {
		return nil, err
	}
	defer func() { _ = b.Close() }()

	differences, err := firstDifference(a, b)
	if was, is := first.report.ExitCode, second.report.ExitCode; was != is {
		differences = append(differences, fmt.Sprintf("the exit status was %d, then %d", was, is))
		differences = append(differences, lastWords(second)...)
	}
	return differences, err
}

// firstDifference quotes the first line on which two outputs part.
func firstDifference(a, b io.Reader) ([]string, error) {
	first, second := bufio.NewReader(a), bufio.NewReader(b)
	for line := 1; ; {
		was, err := nextPiece(first)
		if err != nil {
			return nil, err
		}
		is, err := nextPiece(second)
		switch {
		case err != nil, len(was) == 0 && len(is) == 0:
			return nil, err
		case !bytes.Equal(was, is):
			at := 0
			for at < min(len(was), len(is)) && was[at] == is[at] {
				at++
			}
			return []string{
				fmt.Sprintf("stdout differs at line %d:", line),
				"  first run:  " + excerpt(was, at),
				"  second run: " + excerpt(is, at),
			}, nil
		case bytes.HasSuffix(was, []byte("\n")):
			line++
		}
	}
}

// nextPiece returns a line, or as much of one as fits; nothing at the end.
func nextPiece(r *bufio.Reader) ([]byte, error) {
	piece, err := r.ReadSlice('\n')
	if errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
		err = nil
	}
	return piece, err
}

func excerpt(piece []byte, around int) string {
	const reach = 40
	if len(piece) == 0 {
		return "(no more output)"
	}
	return fmt.Sprintf("%q", piece[max(0, around-reach):min(len(piece), around+reach)])
}

// lastWords returns the end of a trial's stderr, where a crash would be.
func lastWords(t *trial) (lines []string) {
	const most = 2 << 10
	file, err := os.Open(t.stderr)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	_, _ = file.Seek(-most, io.SeekEnd) // a shorter file stays at its start
	tail, _ := io.ReadAll(file)
	for line := range strings.Lines(string(tail)) {
		lines = append(lines, "stderr: "+strings.TrimSuffix(line, "\n"))
	}
	return lines
}
