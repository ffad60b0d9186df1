package api

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// A Dir is the folder of a queue.
type Dir string

// SystemDir is where the systemd unit keeps the queue that a machine's users share.
const SystemDir Dir = "/var/lib/accrun"

// The names of the socket, and of the log of a daemon that a command started.
const (
	SocketFile = "socket"
	LogFile    = "daemon.log"
)

// FindDir returns $ACCRUN_DIR, or the system's queue if there is one, or the user's own.
func FindDir() (Dir, error) {
	if dir := os.Getenv("ACCRUN_DIR"); dir != "" {
		absolute, err := filepath.Abs(dir)
		return Dir(absolute), err
	}
	if _, err := os.Stat(SystemDir.Socket()); err == nil {
		return SystemDir, nil
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return Dir(filepath.Join(state, "accrun")), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w: set ACCRUN_DIR to a folder for the queue", err)
	}
	return Dir(filepath.Join(home, ".local", "state", "accrun")), nil
}

// Join returns the path of something in the folder.
func (d Dir) Join(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

// Socket is where the daemon listens. It stays when the daemon has gone.
func (d Dir) Socket() string { return d.Join(SocketFile) }

// Companion returns the path of a command that was installed with this one.
func Companion(name string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s: %w: install accrun and accrund together", path, errors.Unwrap(err))
	}
	return path, nil
}
