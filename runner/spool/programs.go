package spool

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/store"
)

// KeepProgram finds a program as the submitter's shell would, checks it, and copies it.
func (s Spool) KeepProgram(name string, setting queue.Setting) (queue.Program, error) {
	path, err := lookPath(name, setting)
	if err != nil {
		return queue.Program{}, err
	}
	file, info, err := openRegular(path)
	if err != nil {
		return queue.Program{}, fmt.Errorf("cannot copy the program: %w", err)
	}
	defer func() { _ = file.Close() }()

	kept := queue.Program{Name: queue.Text(filepath.Base(path))}
	head := make([]byte, 4096)
	n, _ := file.ReadAt(head, 0)
	if !bytes.Contains(head[:n], []byte{0}) || bytes.HasPrefix(head, []byte("#!")) {
		err = checkScript(string(head[:n]), string(setting.Dir))
	} else if built, unbuilt := program.Recognise(file); errors.Is(unbuilt, program.ErrPlain) {
		// Installed programs find their libraries and data by their own place.
		kept.Original, kept.Stamp = queue.Text(path), stamp(info)
	} else {
		kept.Features, err = built.Features, unbuilt
	}
	if err != nil {
		return kept, fmt.Errorf("%s: %w", name, err)
	}
	if kept.Key, err = key(file, info); err != nil {
		return kept, err
	}
	return kept, s.copy(kept, file, info)
}

// KeepTwin copies the build of a program for another CPU, and checks that the two match.
func (s Spool) KeepTwin(p *queue.Program, path string, setting queue.Setting) error {
	twin, err := s.KeepProgram(path, setting)
	if err != nil {
		return fmt.Errorf("--binary: %w", err)
	}
	var binaries [2]*program.Binary
	for i, build := range []*queue.Program{p, &twin} {
		if !build.Movable() {
			return fmt.Errorf("--binary: build %s with accbuild, with move", build.Name)
		}
		if binaries[i], err = program.Open(s.Path(*build)); err != nil {
			return err
		}
		defer binaries[i].Close()
		build.Platform = binaries[i].Platform()
	}
	if p.Twin = &twin; p.Platform == twin.Platform {
		return fmt.Errorf("--binary: both builds are for %s: make the two with accbuild -cpus=amd64,arm64", p.Platform)
	}
	return program.Match(binaries[0], binaries[1])
}

func lookPath(name string, setting queue.Setting) (string, error) {
	if strings.Contains(name, "/") {
		return program.LookPath(Resolve(setting.Dir, name))
	}
	folders := "/usr/local/bin:/usr/bin:/bin"
	for _, entry := range slices.Backward(setting.Env.Entries()) {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			folders = value
		}
	}
	for _, folder := range filepath.SplitList(folders) {
		if path, err := exec.LookPath(Resolve(setting.Dir, filepath.Join(folder, name))); err == nil {
			return path, nil
		}
	}
	if _, err := exec.LookPath(Resolve(setting.Dir, name)); err == nil {
		return "", fmt.Errorf("%s is not on PATH: write ./%s for the one here", name, name)
	}
	return "", fmt.Errorf("cannot run %q: there is no such program on PATH", name)
}

// Resolve returns what a path means in a folder. It leaves ".." to the kernel,
// which knows about symbolic links.
func Resolve(dir queue.Text, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return string(dir) + "/" + strings.TrimPrefix(path, "./")
}

// checkScript foresees the errors that exec would report later, and obscurely.
func checkScript(head, dir string) error {
	line, _, _ := strings.Cut(head, "\n")
	interpreter, marked := strings.CutPrefix(line, "#!")
	words := strings.Fields(interpreter)
	switch {
	case strings.Contains(line, "\r"):
		return errors.New("the script has Windows (CRLF) line ends: convert it with dos2unix")
	case strings.HasPrefix(line, "\ufeff"):
		return errors.New("the script starts with a byte order mark: save it without one")
	case !marked || len(words) == 0:
		return errors.New("it is neither a binary nor a script: start it with a line such as #!/bin/sh")
	}
	if _, err := program.LookPath(Resolve(queue.Text(dir), words[0])); err != nil {
		return fmt.Errorf("line 1: %w", err)
	}
	return nil
}

// stamp changes when the file does.
func stamp(info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint(stat.Dev, stat.Ino, stat.Size, info.ModTime().UnixNano(), changed(stat).UnixNano())
}

// key is the same only for the same content. The stamp will do, and saves
// reading the file, unless that could change again within its clock's tick.
func key(file *os.File, info fs.FileInfo) (string, error) {
	const coarsestTick = 2 * time.Second
	if time.Since(changed(info.Sys().(*syscall.Stat_t))) > coarsestTick {
		return program.Digest(strings.NewReader(stamp(info)))
	}
	return program.Digest(io.NewSectionReader(file, 0, math.MaxInt64))
}

func (s Spool) copy(p queue.Program, file *os.File, info fs.FileInfo) error {
	if _, err := os.Stat(s.Path(p)); err == nil {
		return nil
	}
	return s.write(p, file, func() error {
		if now, err := file.Stat(); err != nil || now.Size() != info.Size() || !now.ModTime().Equal(info.ModTime()) {
			return fmt.Errorf("%s changed as it was submitted: try again", file.Name())
		}
		return nil
	})
}

// KeepImage copies an image and its program.
func (s Spool) KeepImage(path string) (queue.Program, *image.Manifest, error) {
	kept := queue.Program{Key: rand.Text(), Name: "submitted.image", Image: true}
	if err := makeDir(filepath.Dir(s.Path(kept))); err != nil {
		return kept, nil, err
	}
	if err := store.Copy(path, s.Path(kept)); err != nil {
		return kept, nil, err
	}
	saved, err := store.Peek(s.Path(kept))
	if err != nil {
		return kept, nil, err
	}
	kept.Features = saved.Manifest.Program.Features
	return kept, &saved.Manifest, nil
}

// Path returns where the copy of a program is.
func (s Spool) Path(p queue.Program) string {
	return filepath.Join(string(s), "programs", p.Key, string(p.Name))
}

// Unchanged reports whether a program's original is still as it was submitted.
func Unchanged(p queue.Program) bool {
	info, err := os.Stat(string(p.Original))
	return err == nil && stamp(info) == p.Stamp
}
