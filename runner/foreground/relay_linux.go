// Package foreground makes a hosted program feel like the command that the user
// typed: signals reach it, job control works on it, it can use the terminal, and
// the shell sees it die as it died.
//
// It takes over the whole process's signals, so it suits a command that hosts one
// job, and not a daemon.
package foreground

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/process"
)

var (
	// A terminal sends these to a whole group, the program's children included.
	groupSignals = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH}
	otherSignals = []os.Signal{unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGABRT, unix.SIGALRM,
		unix.SIGVTALRM, unix.SIGXCPU, unix.SIGIO, unix.SIGPWR}
)

// A Relay stands between this process's signals and the program. The program has
// a process group of its own, so every signal reaches it by one path only.
type Relay struct {
	// Save and Stop carry SIGUSR1 and SIGTERM, if the job has an image.
	Save, Stop chan struct{}

	signals   chan os.Signal
	processes chan *process.Process
	closing   chan struct{}
	closed    chan struct{}
}

// NewRelay starts catching signals. Until there is a program to take them, those
// that are not requests for a checkpoint have their usual effect.
func NewRelay(hasImage bool) *Relay {
	r := &Relay{
		signals:   make(chan os.Signal, 64),
		processes: make(chan *process.Process),
		closing:   make(chan struct{}),
		closed:    make(chan struct{}),
	}
	if hasImage {
		r.Save, r.Stop = make(chan struct{}, 1), make(chan struct{}, 1)
		signal.Notify(r.signals, unix.SIGUSR1, unix.SIGTERM)
	}
	// A line written to a closed stderr must not take the job with it.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	go r.run()
	return r
}

// Attach directs signals to a process that has just started. Catching them no
// sooner lets it inherit those that are ignored, as under nohup.
func (r *Relay) Attach(p *process.Process) {
	r.processes <- p
	signal.Notify(r.signals, slices.Concat(groupSignals, otherSignals)...)
	const firstRealtime, lastRealtime = 34, 64
	for number := firstRealtime; number <= lastRealtime; number++ {
		signal.Notify(r.signals, syscall.Signal(number))
	}
}

// Close takes back the terminal. Signals are dropped from here on, so that none
// comes between the end of a run and its report.
func (r *Relay) Close() {
	close(r.closing)
	<-r.closed
}

func (r *Relay) run() {
	defer close(r.closed)
	var current *process.Process
	var suspensions <-chan syscall.Signal
	var tty terminal
	defer tty.takeBack()
	for {
		select {
		case <-r.closing:
			return
		case current = <-r.processes:
			suspensions = current.Suspensions()
		case received := <-r.signals:
			r.deliver(received.(syscall.Signal), current)
		case cause := <-suspensions:
			tty.onSuspension(current, cause)
		}
	}
}

func (r *Relay) deliver(received syscall.Signal, to *process.Process) {
	switch {
	case received == unix.SIGTERM && r.Stop != nil:
		request(r.Stop)
	case received == unix.SIGUSR1 && r.Save != nil:
		request(r.Save)
	case slices.Contains(groupSignals, os.Signal(received)):
		to.SignalGroup(received)
	default:
		to.Signal(received)
	}
}

// request merges with one that is still waiting, as signals do.
func request(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
