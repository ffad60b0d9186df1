package keeper

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/socket"
	"github.com/acc/acc/runner/spool"
)

// MostRuns is how many runs one keeper may be given, which bounds its history.
const MostRuns = 1000

// A keeper's user can take it over, so it is trusted with neither the daemon's
// memory nor its time.
const (
	longestMessage  = 8 << 20
	eventsPerSecond = 1000
	patience        = 20 * time.Second
)

// A Link is the daemon's hold on a keeper. In a folder of the daemon's, it has
// a socket named UID-PID-RANDOM and a will named RANDOM.will.
type Link struct {
	User queue.UID

	dir, name string
	pid       int
	conn      *net.UnixConn // nil if it was gone when it was found
	events    *bufio.Scanner
	pace      *rate.Limiter
	orders    chan Order
}

// Pid returns the keeper's process id.
func (l *Link) Pid() int { return l.pid }

func (l *Link) socket() string {
	return filepath.Join(l.dir, fmt.Sprintf("%d-%d-%s", l.User, l.pid, l.name))
}
func (l *Link) will() string { return filepath.Join(l.dir, l.name+".will") }

// AsUser returns a command that runs accrun as a user, in a session of its own.
// It does so by the descriptor after the given files, so that the user needs no
// way into the folder where accrun is installed.
func AsUser(accrun *os.File, user queue.User, files []*os.File, args ...string) *exec.Cmd {
	cmd := &exec.Cmd{
		Path:        fmt.Sprint("/proc/self/fd/", 3+len(files)),
		Args:        append([]string{"accrun"}, args...),
		Dir:         "/",
		Env:         []string{},
		ExtraFiles:  append(slices.Clip(files), accrun),
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(user.UID), Gid: user.GID, Groups: user.Groups, NoSetGroups: user.UID == 0 && groupsAreFixed()}
	}
	return cmd
}

// groupsAreFixed reports whether this is a container whose root is an ordinary user outside.
var groupsAreFixed = sync.OnceValue(func() bool {
	policy, _ := os.ReadFile("/proc/self/setgroups") // a kernel without it has no such containers
	return string(policy) == "deny\n"
})

// Spawn starts a keeper.
func Spawn(dir string, accrun *os.File, user queue.User, folder spool.Spool) (_ *Link, err error) {
	l := &Link{User: user.UID, dir: dir, name: rand.Text()}
	// Find ignores the socket until it is renamed, so a dead one always means a dead keeper.
	unborn := filepath.Join(dir, l.name)
	defer func() {
		if err != nil {
			_ = os.Remove(unborn)
			l.Release()
		}
	}()
	listener, err := socket.Listen(unborn)
	if err != nil {
		return nil, err
	}
	listening, errFile := listener.File()
	will, errWill := os.OpenFile(l.will(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	errDial := l.dial(unborn)
	defer func() { _, _, _ = listener.Close(), listening.Close(), will.Close() }()
	if err := errors.Join(errFile, errWill, errDial); err != nil {
		return nil, err
	}

	cmd := AsUser(accrun, user, []*os.File{listening, will}, Command, string(folder))
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot run %s as %s: %w", accrun.Name(), user.Name, errors.Unwrap(err))
	}
	go func() { _ = cmd.Wait() }()
	l.pid = cmd.Process.Pid
	return l, os.Rename(unborn, l.socket())
}

// Find returns the keepers of earlier daemons, living or not, and removes what belongs to none.
func Find(dir string) (links []*Link, err error) {
	entries, err := os.ReadDir(dir)
	needed := make(map[string]bool)
	for _, entry := range entries {
		l := &Link{dir: dir}
		if _, err := fmt.Sscanf(entry.Name(), "%d-%d-%s", &l.User, &l.pid, &l.name); err != nil {
			continue
		}
		if err := l.dial(l.socket()); err != nil && !socket.IsAbsent(err) {
			return nil, err
		}
		links, needed[l.socket()], needed[l.will()] = append(links, l), true, true
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !needed[path] {
			_ = os.Remove(path)
		}
	}
	return links, err
}

func (l *Link) dial(path string) error {
	conn, err := socket.Dial(path)
	if err != nil {
		return err
	}
	l.conn, l.events, l.orders = conn, bufio.NewScanner(conn), make(chan Order, 1024)
	l.events.Buffer(nil, longestMessage)
	l.pace = rate.NewLimiter(eventsPerSecond, eventsPerSecond)
	go l.sendOrders()
	return nil
}

func (l *Link) sendOrders() {
	out := json.NewEncoder(l.conn)
	var env queue.Environment
	for order := range l.orders {
		m := message{Order: order}
		if task := order.Task; task != nil && task.Env == env {
			m.SameEnv, task.Env = true, queue.Environment{}
		} else if task != nil {
			env = task.Env
		}
		_ = out.Encode(m) // Next reports a keeper that has gone
	}
}

// Send takes over an order, and passes it on without waiting. A keeper that has stopped reading is given up.
func (l *Link) Send(order Order) {
	select {
	case l.orders <- order:
	default:
		_ = l.conn.Close()
	}
}

// History returns what the keeper has done so far. Call it first, and once.
func (l *Link) History() (history []queue.Event, err error) {
	if l.conn == nil {
		return nil, io.EOF
	}
	_ = l.conn.SetReadDeadline(time.Now().Add(patience))
	err = l.receive(&history)
	_ = l.conn.SetReadDeadline(time.Time{})
	return tameAll(history), err
}

// Next waits for an event.
func (l *Link) Next() (event queue.Event, err error) {
	err = l.receive(&event)
	if tame(&event); event.Kind != queue.Ended {
		time.Sleep(l.pace.Reserve().Delay())
	}
	return event, err
}

func (l *Link) receive(news any) error {
	if !l.events.Scan() {
		return io.EOF
	}
	return json.Unmarshal(l.events.Bytes(), news)
}

// Bury is for when History or Next has failed. It returns the keeper's whole
// history if there is a will, and otherwise kills what is left of it and its job.
func (l *Link) Bury() (history []queue.Event, complete bool) {
	if will, err := os.Open(l.will()); err == nil {
		complete = json.NewDecoder(io.LimitReader(will, longestMessage)).Decode(&history) == nil
		_ = will.Close()
	}
	if !complete && l.conn != nil { // or the pid may be of another boot
		killSession(l.pid, l.User)
	}
	return tameAll(history), complete
}

// Release lets the keeper go. All that it has told must be on disk.
func (l *Link) Release() {
	_ = os.Remove(l.socket())
	_ = os.Remove(l.will())
	if l.conn != nil {
		close(l.orders)
		_ = l.conn.Close()
	}
}
