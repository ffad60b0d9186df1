package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func init() {
	scenes["children"], scenes["signals"], scenes["identity"] = children, signals, identity
	scenes["unwelcome"], scenes["signalfd"] = unwelcome, signalFile
	scenes["tied"], scenes["refused"], scenes["killed"] = tied, refused, killed
}

func children() {
	var waiting []func()
	for round := range 4 {
		child := exec.Command("sh", "-c", `read word; echo "$word $WHO $PPID"; exit 3`)
		child.Env = []string{fmt.Sprint("WHO=child\xff", round)}
		var output strings.Builder
		input, done := must(child.StdinPipe()), make(chan error)
		child.Stdout = &output
		check(child.Start())
		go func() { done <- child.Wait() }()
		waiting = append(waiting, func() {
			must(io.WriteString(input, "hello\n"))
			err := <-done
			fmt.Printf("%v %q\n", err, strings.ReplaceAll(output.String(), fmt.Sprint(" ", os.Getpid(), "\n"), " of this process"))
		})
		step()
	}
	for _, finish := range waiting {
		finish()
		sleeper := exec.Command("sleep", "1000")
		sleeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		check(sleeper.Start())
		fmt.Println(must(syscall.Getpgid(sleeper.Process.Pid)) == sleeper.Process.Pid)
		fmt.Printf("%q\n", must(exec.Command("ls", "/proc/self/fd").Output()))
		fmt.Println(exec.Command("./missing").Run())
		step()
		check(sleeper.Process.Kill())
		fmt.Println(sleeper.Wait())
	}
}

func signals() {
	caught := make(chan os.Signal, 1)
	signal.Ignore(syscall.SIGHUP)
	step()
	fmt.Println(exec.Command("sh", "-c", "kill -HUP $$").Run())
	signal.Notify(caught, syscall.SIGUSR1, syscall.SIGHUP, syscall.SIGINT)
	fmt.Println(exec.Command("sh", "-c", "kill -HUP $$").Run())
	for range 4 {
		for _, n := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGHUP} {
			ask("signal", int(n))
			fmt.Println(<-caught)
		}
		check(syscall.Kill(os.Getpid(), syscall.SIGINT))
		fmt.Println(<-caught)
		check(must(os.FindProcess(os.Getpid())).Signal(syscall.SIGUSR1))
		fmt.Println(<-caught)
		step()
	}
	signal.Reset(syscall.SIGINT)
	ask("signal", int(syscall.SIGINT))
	time.Sleep(time.Hour)
}

func identity() {
	describe := func() string {
		return fmt.Sprint(os.Getpid(), unix.Getpid(), os.Getppid(), unix.Getppid(), syscall.Getpgrp(), os.Getuid(), must(os.Getgroups()),
			must(os.Hostname()), must(os.Executable()), must(os.Stat("/proc/self/exe")).Size(), must(os.Readlink("/proc/self")),
			string(must(os.ReadFile("/proc/self/cmdline"))), os.Environ())
	}
	first := describe()
	for range 4 {
		step()
		if now := describe(); now != first {
			fmt.Printf("was %q\nis  %q\n", first, now)
		}
		var usage syscall.Rusage
		var cpus unix.CPUSet
		fmt.Println(syscall.Getrusage(syscall.RUSAGE_SELF, &usage), usage.Maxrss > 0, unix.SchedGetaffinity(os.Getpid(), &cpus), cpus.Count() > 0)
	}
}

func tied() {
	child := exec.Command("cat")
	child.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input := must(child.StdinPipe())
	check(child.Start())
	step()
	step()
	check(input.Close())
	fmt.Println(child.Wait())
}

func refused() {
	f := must(os.Create("file"))
	for range 2 {
		_, err := syscall.Mmap(int(f.Fd()), 0, 4096, syscall.PROT_READ, syscall.MAP_SHARED)
		fmt.Println(err)
	}
	fmt.Println(syscall.Exec("/bin/true", []string{"true"}, nil))
	_, err := unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600)
	fmt.Println(err)
	fmt.Println(len(must(syscall.Mmap(-1, 0, 4096, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON))))
}

// unwelcome has two moves home fail: after the deputy has made way, and before.
func unwelcome() {
	r, w, err := os.Pipe()
	check(err)
	read := make(chan string)
	go func() { read <- string(must(io.ReadAll(r))) }()
	mapped := must(syscall.Mmap(int(must(os.Open("/proc/self/exe")).Fd()), 0, 100, syscall.PROT_READ, syscall.MAP_PRIVATE))
	step()
	check(syscall.Munmap(mapped))
	must(w.WriteString("first "))
	info := must(os.Stat(must(os.Executable())))
	check(os.Chmod(must(os.Executable()), 0o600))
	step()
	check(os.Chmod(must(os.Executable()), info.Mode()))
	must(w.WriteString("second"))
	check(w.Close())
	fmt.Println(<-read)
	step()
	fmt.Printf("%q\n", must(exec.Command("ls", "/proc/self/fd").Output()))
}

func signalFile() {
	fd := must(unix.Signalfd(-1, new(unix.Sigset_t), 0))
	step()
	fmt.Println(unix.Close(fd))
}

func killed() {
	check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	step()
}
