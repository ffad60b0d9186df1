package files

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

func TestMain(m *testing.M) {
	// Claim what was leaked to us, or it would leak on into every holder.
	inherited := must(Inherited())
	m.Run()
	runtime.KeepAlive(inherited)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A holder is an idle process with the files that a test gave it, from descriptor 3 up.
type holder struct{ *exec.Cmd }

func (h holder) Pid() int                     { return h.Process.Pid }
func (holder) Explain(fd int) (string, error) { return fmt.Sprint("main.file", fd), nil }

func (h holder) end() {
	_ = h.Process.Kill()
	_ = h.Wait()
}

// hold gives the files away.
func hold(t *testing.T, files ...*os.File) holder {
	h := holder{exec.Command("cat")}
	h.ExtraFiles = files
	in, out := must(h.StdinPipe()), must(h.StdoutPipe())
	must(0, h.Start())
	t.Cleanup(h.end)
	closeAll(files...)
	// Once it echoes, its loader has closed all that it opened.
	must(in.Write([]byte{0}))
	must(out.Read(make([]byte, 1)))
	return h
}

var streams = []int{0, 1, 2}

// save returns an image of the holder's files, and ends it.
func save(t *testing.T, h holder, stopped bool) []byte {
	t.Helper()
	snapshot, err := Capture(h, streams, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer snapshot.Close()
	manifest := image.Manifest{Job: "job", Saved: time.Now(), Args: []string{"cat"}, Dir: snapshot.Dir, Files: snapshot.Files}
	must(0, snapshot.Sum())
	saved := bytes.NewBuffer(make([]byte, image.HeaderSize))
	w := image.NewWriter(saved, int64(saved.Len()), nil)
	must(0, snapshot.WriteContents(w))
	root := must(w.Finish(&manifest))
	copy(saved.Bytes(), image.Header{Newest: root}.Bytes())
	must(0, snapshot.Sync())
	h.end()
	if stopped {
		snapshot.MarkStopped(&manifest)
	}
	return saved.Bytes()
}

func reopen(t *testing.T, saved []byte) (*Table, error) {
	file := bytes.NewReader(saved)
	table, err := Reopen(must(image.NewReader(file, file.Size(), must(image.ReadHeader(file)).Newest)), nil)
	if err == nil {
		t.Cleanup(table.Close)
	}
	return table, err
}

func create(name, content string, flags int) *os.File {
	must(0, os.WriteFile(name, []byte(content), 0o600))
	return must(open(name, flags))
}

func appendTo(name, content string) {
	file := must(open(name, unix.O_WRONLY|unix.O_APPEND))
	must(file.WriteString(content))
	closeAll(file)
}

func next(file *os.File, n int) string {
	return string(must(io.ReadAll(io.LimitReader(file, int64(n)))))
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func TestOffsetsFlagsAndSharing(t *testing.T) {
	t.Chdir(t.TempDir())
	input := create("input", "abcdef", unix.O_RDONLY)
	next(input, 2)
	const logFlags = unix.O_WRONLY | unix.O_APPEND | unix.O_NONBLOCK
	h := hold(t, input, input, must(open("input", unix.O_RDONLY)), create("log", "", logFlags), must(open("/dev/zero", unix.O_RDONLY)))
	files := must(reopen(t, save(t, h, false))).Files

	expect(t, "shared offset", next(files[3], 1)+next(files[4], 1), "cd")
	expect(t, "separate offset", next(files[5], 1), "a")
	expect(t, "flags", must(unix.FcntlInt(files[6].Fd(), unix.F_GETFL, 0))&logFlags, logFlags)
	expect(t, "device", next(files[7], 1), "\x00")
}

func TestDirectoryKeepsItsPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range 20 {
		must(0, os.WriteFile(fmt.Sprint("file", i), nil, 0o600))
	}
	dir := must(open(".", unix.O_RDONLY))
	buffer := make([]byte, 256)
	_, _, names := unix.ParseDirent(buffer[:must(unix.Getdents(int(dir.Fd()), buffer))], -1, nil)
	names = append(names, must(must(reopen(t, save(t, hold(t, dir), false))).Files[3].Readdirnames(0))...)
	expect(t, "names", len(names), 20)
	expect(t, "distinct names", len(slices.Compact(slices.Sorted(slices.Values(names)))), 20)
}

func TestUnlinkedFile(t *testing.T) {
	t.Chdir(t.TempDir())
	content := "head" + strings.Repeat("\x00", 2*image.BlockSize) + "tail" + strings.Repeat("\x00", image.BlockSize)
	scratch := create("scratch", content, unix.O_RDWR)
	next(scratch, 2)
	must(0, os.Remove("scratch"))
	restored := must(reopen(t, save(t, hold(t, scratch), false))).Files[3]
	expect(t, "content is intact", next(restored, len(content)) == content[2:], true)
	expect(t, "files left", len(must(os.ReadDir("."))), 0)
}

func TestPipes(t *testing.T) {
	r, w, _ := newPipe(4096)
	must(w.WriteString("unread"))
	ended, closed, _ := newPipe(4096)
	must(closed.WriteString("last"))
	closeAll(closed)
	h := hold(t, r, w, ended)
	must(Capture(h, streams, nil)).Close() // which must take nothing out

	files := must(reopen(t, save(t, h, false))).Files
	must(files[4].WriteString("+"))
	expect(t, "pipe", next(files[3], 7), "unread+")
	expect(t, "pipe without a writer", next(files[5], 100), "last")
}

func TestLocksAreTakenAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, lock := range []image.Lock{{Flock: true, Exclusive: true}, {Exclusive: true, Start: 2, Length: 3}} {
		name := fmt.Sprint("flock-", lock.Flock)
		file := create(name, "", unix.O_RDWR)
		must(0, relock(file, lock))
		saved := save(t, hold(t, file), false)
		restored := must(reopen(t, saved)).Files[3]
		expect(t, "lock", must(readDescriptor(os.Getpid(), int(restored.Fd()))).locks[0], lock)
		_, err := reopen(t, saved)
		expectError(t, err, name+": another process holds")
	}
}

func TestRefusalsNameTheValue(t *testing.T) {
	t.Chdir(t.TempDir())
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer func() { _ = listener.Close() }()
	conn := must(net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr)))
	defer func() { _ = conn.Close() }()
	r, w, _ := newPipe(4096)
	defer closeAll(r)
	must(0, unix.Mkfifo("fifo", 0o600))

	for want, file := range map[string]*os.File{
		"a TCP listener":               must(listener.File()),
		"a TCP connection":             must(conn.File()),
		"a pipe to another process":    w,
		"a named pipe":                 must(open("fifo", unix.O_RDWR)),
		"a kernel object (eventfd)":    os.NewFile(uintptr(must(unix.Eventfd(0, unix.EFD_CLOEXEC))), ""),
		"a file of the running kernel": must(open("/proc/self/status", unix.O_RDONLY)),
	} {
		_, err := Capture(hold(t, file), streams, nil)
		expectError(t, err, "main.file3: "+want)
	}
}

// self is the test's own process.
type self struct{ holder }

func (self) Pid() int { return os.Getpid() }

func TestChildrenAreRefused(t *testing.T) {
	_, err := Capture(self{hold(t)}, nil, nil)
	expectError(t, err, "a child process (cat, pid ")
}

func TestCopiesOfAStreamFollowTheNewHost(t *testing.T) {
	r, stdout, _ := newPipe(4096)
	defer closeAll(r, stdout)
	duplicate := os.NewFile(uintptr(must(unix.FcntlInt(stdout.Fd(), unix.F_DUPFD_CLOEXEC, 0))), "")
	h := hold(t, duplicate, must(open(ownLink(stdout), unix.O_WRONLY)))
	snapshot := must(Capture(h, streams, map[int]*os.File{1: stdout}))
	defer snapshot.Close()

	from := &image.Reader{Manifest: image.Manifest{Dir: snapshot.Dir, Files: snapshot.Files}}
	files := must(Reopen(from, map[int]*os.File{1: os.Stdout})).Files
	expect(t, "duplicate", files[3], os.Stdout)
	expect(t, "/dev/stdout", files[4], os.Stdout)
	expect(t, "closed stream", files[1], nil)
}

func TestFilesThatChangedAfterTheCheckpoint(t *testing.T) {
	const appending = unix.O_WRONLY | unix.O_APPEND
	grow := func() { appendTo("data", "two\n") }
	rewrite := func(content string) func() {
		return func() { must(0, os.WriteFile("data", []byte(content), 0o600)) }
	}
	for name, c := range map[string]struct {
		flags                 int
		stopped               bool
		change                func()
		refusal, after, aside string
	}{
		"input touched":     {flags: unix.O_RDONLY, change: rewrite("one\n"), after: "one\n"},
		"input edited":      {flags: unix.O_RDONLY, change: rewrite("two\n"), refusal: "data has changed", after: "two\n"},
		"input grown":       {flags: unix.O_RDONLY, change: grow, refusal: "data has changed", after: "one\ntwo\n"},
		"output ran on":     {flags: unix.O_RDWR, change: grow, after: "one\n", aside: "two\n"},
		"log ran on":        {flags: appending, change: grow, after: "one\n", aside: "two\n"},
		"output replaced":   {flags: appending, change: rewrite("theirs\n"), refusal: "data has changed", after: "theirs\n"},
		"output shortened":  {flags: appending, change: rewrite("o"), refusal: "data has changed", after: "o"},
		"log shared":        {flags: appending, stopped: true, change: grow, after: "one\ntwo\n"},
		"output written to": {flags: unix.O_RDWR, stopped: true, change: grow, refusal: "data has grown", after: "one\ntwo\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			if c.stopped && unix.Setxattr(".", "user.probe", nil, 0) != nil {
				t.Skip("the file system has no extended attributes")
			}
			saved := save(t, hold(t, create("data", "one\n", c.flags)), c.stopped)
			c.change()
			if table, err := reopen(t, saved); c.refusal != "" {
				expectError(t, err, c.refusal)
			} else {
				must(must(table, err).Rewind())
			}
			expect(t, "the file", string(must(os.ReadFile("data"))), c.after)
			aside := ""
			for _, name := range must(filepath.Glob("set-aside.*")) {
				aside += string(must(os.ReadFile(name)))
			}
			expect(t, "set aside", aside, c.aside)
		})
	}
}
