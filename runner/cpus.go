package runner

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/store"
)

// translationFor returns what a binary needs ahead of an image's state, which is nothing if it saved that.
func translationFor(binary *program.Binary, source *store.Source) ([]byte, error) {
	if info, err := binary.Describe(); err != nil || info.SHA256 == source.Manifest.Program.SHA256 {
		return nil, err
	}
	saver, err := source.Program()
	if err != nil {
		return nil, fmt.Errorf("%w; another build needs it to read the image", err)
	}
	defer saver.Close()
	translation, err := program.Translation(saver, binary)
	if err != nil {
		return nil, fmt.Errorf("%s and the image's program: %w", binary.Path(), err)
	}
	return translation, nil
}

// restoreMode returns the value of the meter's Restore.
func (r revival) restoreMode() uint64 {
	if r.translation != nil {
		return control.RestoreTranslated
	}
	return 1
}

// afterTranslation returns a reader of blocks that gives the translation, if there is one, and then the state.
func (r revival) afterTranslation(state func(block []byte) (int, error)) func(block []byte) (int, error) {
	rest := r.translation
	return func(block []byte) (int, error) {
		if len(rest) == 0 {
			return state(block)
		}
		n := copy(block, rest)
		rest = rest[n:]
		return n, nil
	}
}

// explainPlatform says what to do about a binary that this machine could not start because it is for another CPU.
func (j *job) explainPlatform(err error) error {
	here := runtime.GOOS + "/" + runtime.GOARCH
	if !errors.Is(err, syscall.ENOEXEC) || j.binary.Platform() == here {
		return err
	}
	return fmt.Errorf("its program is for %s: give the build for %s with --binary, or an emulator with --exec", j.binary.Platform(), here)
}
