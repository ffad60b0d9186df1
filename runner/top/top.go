// Package top shows a cluster in a terminal, live.
package top

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/acc/acc/runner/api"
)

// mostJobs is how many jobs of each kind can be scrolled through.
const mostJobs = 1000

// What the terminal is told.
const (
	enter   = "\x1b[?1049h\x1b[?25l" // the other screen, with no cursor
	leave   = "\x1b[?25h\x1b[?1049l"
	home    = "\x1b[H"
	reverse = "\x1b[7m"
	plain   = "\x1b[m"
)

func survey(ctx context.Context, client api.Client) (*api.Overview, error) {
	return api.Call(ctx, client, api.Survey, api.SurveyRequest{Most: mostJobs, Measure: true})
}

// Print writes one frame, as plain text.
func Print(ctx context.Context, client api.Client, w io.Writer) error {
	o, err := survey(ctx, client)
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, l := range frame(o, math.MaxInt, 0) {
		text.WriteString(l.text + "\n")
	}
	_, err = io.WriteString(w, text.String())
	return err
}

// A screen is a terminal that shows the cluster.
type screen struct {
	out      *os.File
	overview *api.Overview
	// trouble is why the overview is old.
	trouble error
	skip    int
}

// Run draws a frame at each interval, until q is pressed or the context ends.
func Run(ctx context.Context, client api.Client, in, out *os.File, interval time.Duration) (err error) {
	s := screen{out: out}
	if s.overview, err = survey(ctx, client); err != nil {
		return err
	}
	client.Start = nil // watching must not undo a shutdown
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)

	before, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return err
	}
	_, _ = out.WriteString(enter) // draw reports any error
	defer func() { _, _ = out.WriteString(leave); _ = term.Restore(int(in.Fd()), before) }()

	keys := make(chan string)
	go readKeys(ctx, in, keys, stop)
	for tick := time.Tick(interval); err == nil; {
		err = s.draw()
		select {
		case <-ctx.Done():
			return nil
		case <-resized:
		case key := <-keys:
			s.scroll(key)
		case <-tick:
			var latest *api.Overview
			if latest, s.trouble = survey(ctx, client); s.trouble == nil {
				s.overview = latest
			}
		}
	}
	return err
}

// readKeys quits by itself, so that it can while a call to the daemon hangs.
func readKeys(ctx context.Context, in io.Reader, keys chan<- string, quit func()) {
	defer quit()
	const interrupt, end = "\x03", "\x04"
	for buffer := make([]byte, 16); ; {
		n, err := in.Read(buffer)
		if err != nil || strings.ContainsAny(string(buffer[:n]), "qQ"+interrupt+end) {
			return
		}
		select {
		case keys <- string(buffer[:n]):
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

func (s *screen) size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(s.out.Fd()))
	if err != nil || columns == 0 || rows == 0 {
		return 80, 24
	}
	return columns, rows
}

func (s *screen) scroll(key string) {
	_, rows := s.size()
	switch key {
	case "j", "\x1b[B":
		s.skip++
	case "k", "\x1b[A":
		s.skip--
	case " ", "\x1b[6~":
		s.skip += rows / 2
	case "b", "\x1b[5~":
		s.skip -= rows / 2
	}
}

func (s *screen) draw() error {
	columns, rows := s.size()
	s.skip = max(0, min(s.skip, len(s.overview.Jobs)-1))
	lines := make([]line, rows)
	copy(lines, frame(s.overview, rows-1, s.skip))
	lines[rows-1] = line{text: "q quits, the arrow keys scroll"}
	if s.trouble != nil {
		lines[rows-1] = line{text: api.Printable(s.trouble.Error()), heading: true}
	}
	texts := make([]string, rows)
	for i, l := range lines {
		if texts[i] = fit(l.text, columns); l.heading {
			texts[i] = reverse + texts[i] + plain
		}
	}
	_, err := fmt.Fprint(s.out, home, strings.Join(texts, "\r\n"))
	return err
}
