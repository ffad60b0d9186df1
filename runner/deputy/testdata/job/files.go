package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	scenes["files"], scenes["streams"], scenes["shuffle"], scenes["fresh"], scenes["log"] = files, streams, shuffle, fresh, writeLog
	scenes["writer"] = writer
}

func files() {
	syscall.Umask(0o027)
	check(os.MkdirAll("a/b", 0o777))
	f := must(os.Create("a/b/file"))
	must(f.WriteString("first\n"))
	check(unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	check(os.Chdir("a"))
	step()
	must(unix.Writev(int(f.Fd()), [][]byte{[]byte("sec"), nil, []byte("ond\n")}))
	check(os.Symlink("b/file", "link"))
	check(os.Link("b/file", "hard"))
	check(os.Chtimes("hard", time.Unix(1e9, 0), time.Unix(1e9, 0)))
	step()
	check(os.Rename("hard", "renamed"))
	info := must(os.Stat("link"))
	fmt.Println(info.Mode(), info.Size(), info.ModTime().Unix(), os.SameFile(info, must(f.Stat())), must(os.Readlink("link")))
	step()
	head, tail := make([]byte, 3), bytes.Repeat([]byte("."), 14)
	fmt.Printf("%d %q %q\n", must(unix.Preadv(int(f.Fd()), [][]byte{head, tail}, 1)), head, tail)
	fmt.Println(filepath.Base(must(os.Getwd())), unix.Umask(0o022))
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	check(unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &lock))
	fmt.Println("still locked:", int(lock.Pid) == os.Getpid())
	step()
	check(filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		fmt.Println(path, entry.Type())
		return err
	}))
	fmt.Println(os.Open("missing"))
	fmt.Println(os.Remove("b"))
	fmt.Println(os.Mkdir(string(bytes.Repeat([]byte("x/"), 3000)), 0o777).(*fs.PathError).Err)
	_, _, errno := syscall.Syscall(syscall.SYS_WRITE, f.Fd(), 8, 1)
	fmt.Println(errno)
	step()
	copied := must(os.Create("copy"))
	must(f.Seek(0, io.SeekStart))
	fmt.Println(io.Copy(copied, f))
	mapped := must(syscall.Mmap(int(f.Fd()), 0, 20, syscall.PROT_READ, syscall.MAP_PRIVATE))
	fmt.Printf("%q\n", mapped)
	check(syscall.Munmap(mapped))
	nonblocking := must(syscall.Open("copy", syscall.O_RDONLY, 0))
	check(syscall.SetNonblock(nonblocking, true))
	fmt.Printf("%o\n", must(unix.FcntlInt(uintptr(must(syscall.Dup(nonblocking))), unix.F_GETFL, 0)))
	large := bytes.Repeat([]byte("0123456789"), 1<<20)
	fmt.Println(syscall.Write(int(copied.Fd()), large))
	step()
	fmt.Printf("%x\n", sha256.Sum256(must(os.ReadFile("copy"))))
}

// streams has descriptors of each kind of flag, and goroutines blocked on pipes.
func streams() {
	inherited, private := must(syscall.Dup(1)), must(unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 0))
	r, w, err := os.Pipe()
	check(err)
	done := make(chan bool)
	data := bytes.Repeat([]byte("abcdefg"), 1<<19)
	go func() {
		must(w.Write(data))
		check(w.Close())
	}()
	idle, idleWriter, err := os.Pipe()
	check(err)
	go func() { done <- string(must(io.ReadAll(idle))) == "late" }()
	var got []byte
	for range 6 {
		step()
		part := make([]byte, 100_000)
		must(io.ReadFull(r, part))
		got = append(got, part...)
		fmt.Println(must(unix.FcntlInt(uintptr(inherited), unix.F_GETFD, 0)), must(unix.FcntlInt(uintptr(private), unix.F_GETFD, 0)))
		fmt.Fprintln(os.Stderr, "to standard error")
		println("from the runtime")
	}
	fmt.Println(bytes.Equal(append(got, must(io.ReadAll(r))...), data))
	must(idleWriter.WriteString("late"))
	polled := []unix.PollFd{{Fd: int32(idleWriter.Fd()), Events: unix.POLLOUT}}
	fmt.Println(must(unix.Poll(polled, -1)), polled[0].Revents)
	check(idleWriter.Close())
	fmt.Println(<-done)
}

// shuffle makes random calls on a few descriptors of two files, mostly in runs, as favours need.
func shuffle() {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(os.Args[2]))))
	sum := sha256.New()
	content := make([]byte, 2<<20)
	for i := range content {
		content[i] = byte(random.Uint32())
	}
	names := []string{"one", "two"}
	for _, name := range names {
		check(os.WriteFile(name, content, 0o666))
	}
	open := func() *os.File {
		return must(os.OpenFile(names[random.IntN(2)], os.O_RDWR|random.IntN(4)/3*os.O_APPEND, 0))
	}
	files := []*os.File{open(), open()}
	for round := range 150 {
		i := random.IntN(len(files))
		f, buffer := files[i], make([]byte, 1+random.IntN(1<<random.IntN(16)))
		switch random.IntN(12) {
		case 0, 1, 2, 3:
			if random.IntN(3) == 0 {
				time.Sleep(25 * time.Millisecond) // only a file that has been quiet is read ahead
			}
			for range random.IntN(30) {
				n, err := f.Read(buffer)
				fmt.Fprintln(sum, n, err, buffer[:n])
			}
		case 4, 5, 6:
			for range random.IntN(30) {
				must(f.Write(content[random.IntN(1<<20):][:len(buffer)]))
			}
		case 7:
			fmt.Fprintln(sum, must(f.Seek(0, io.SeekCurrent)), must(f.Seek(random.Int64N(1<<20), io.SeekStart)))
		case 8:
			n, err := f.ReadAt(buffer, random.Int64N(2<<20))
			fmt.Fprintln(sum, n, err, buffer[:n], must(f.Stat()).Size(), must(os.Stat(names[i])).Size())
		case 9:
			check(files[1-i].Close())
			if files[1-i] = open(); random.IntN(3) == 0 {
				check(unix.Dup3(int(f.Fd()), int(files[1-i].Fd()), unix.O_CLOEXEC))
			}
		case 10:
			child := exec.Command("dd", "bs=100", "count=1", "status=none")
			child.Stdin = f
			sum.Write(must(child.Output()))
		case 11:
			step()
		}
		if round%10 == 0 {
			fmt.Printf("%x\n", sum.Sum(nil))
		}
	}
	for _, name := range names {
		fmt.Printf("%x\n", sha256.Sum256(must(os.ReadFile(name))))
	}
}

// fresh reads a file that the test changes just ahead of it.
func fresh() {
	check(os.WriteFile("input", bytes.Repeat([]byte("o"), 1<<20), 0o666))
	time.Sleep(50 * time.Millisecond)
	f, one := must(os.Open("input")), make([]byte, 1)
	for range 10 {
		must(f.Read(one))
	}
	ask("overwrite", must(filepath.Abs("input")))
	must(f.Read(one))
	fmt.Printf("%s\n", one)
}

func writer() {
	f := must(os.Create("output"))
	for i := range 10 {
		if must(f.Write(make([]byte, 4096))); i == 8 {
			ask("look", must(filepath.EvalSymlinks(must(filepath.Abs("output")))))
		}
	}
}

// writeLog ends in the middle of batched writes.
func writeLog() {
	f := must(os.Create("log"))
	for i := range 20_000 {
		if fmt.Fprintln(f, i); i == 10_000 {
			ask("save")
		}
	}
	var missing map[int]int
	missing[0]++
}
