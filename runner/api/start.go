package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/socket"
)

// ExitBusy is the exit status of a daemon that found another in its folder.
const ExitBusy = 75

// StartDaemon starts a daemon in the background, and waits until it or a rival listens.
func StartDaemon(ctx context.Context, dir Dir) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return fmt.Errorf("cannot make a queue: %w; set ACCRUN_DIR to use another folder", err)
	}
	if info, err := os.Stat(string(dir)); dir == SystemDir || err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fmt.Errorf("%w for %s: have its owner start accrun serve, or set ACCRUN_DIR to use another", ErrNoDaemon, dir)
	}
	log, err := os.OpenFile(dir.Join(LogFile), os.O_RDWR|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		logged, _ := log.Seek(0, io.SeekEnd)
		err := launch(ctx, dir, log)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok {
			return err
		} else if exit.Exited() && exit.ExitCode() != ExitBusy {
			words, _ := io.ReadAll(io.NewSectionReader(log, logged, 2000))
			return fmt.Errorf("the daemon could not start: %s", bytes.TrimPrefix(words, []byte("accrun: ")))
		}
	}
}

func launch(ctx context.Context, dir Dir, log *os.File) error {
	path, err := Companion("accrund")
	if err != nil {
		return err
	}
	// A pipe that the daemon inherited would keep its reader waiting.
	if _, err := files.Withhold(); err != nil {
		return err
	}
	cmd := exec.Command(path, "--private")
	cmd.Dir, cmd.Env, cmd.Stderr = "/", []string{"ACCRUN_DIR=" + string(dir)}, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for !dir.IsServed() {
		select {
		case err := <-exited:
			return err
		case <-ctx.Done():
			return fmt.Errorf("the daemon has not started: see %s", log.Name())
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

// IsServed reports whether a daemon listens.
func (d Dir) IsServed() bool {
	conn, err := socket.Dial(d.Socket())
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
