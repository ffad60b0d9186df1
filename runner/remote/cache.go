package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/program"
)

// A Cache is a folder of the user's with the binaries that have visited a host, as DIGEST/NAME.
type Cache string

func (c Cache) find(wanted Invitation) (path string, has bool, err error) {
	if digest, err := hex.DecodeString(wanted.Digest); err != nil || len(digest) != sha256.Size {
		return "", false, fmt.Errorf("%q is no digest", wanted.Digest)
	}
	path = filepath.Join(string(c), wanted.Digest, filepath.Base(wanted.Name))
	if _, err = os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return path, false, os.MkdirAll(filepath.Dir(path), 0o700)
	}
	return path, true, err
}

// loader gives a binary its name only once it is whole and on disk.
func (Cache) loader(path, digest string) Loader {
	return func(fill func([]byte) (int, error)) error {
		draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o700))
		if err != nil {
			return err
		}
		defer func() { _ = draft.Cleanup() }()
		hash, block := sha256.New(), make([]byte, control.SlotSize)
		for err == nil {
			var n int
			if n, err = fill(block); err == nil {
				_, err = io.MultiWriter(draft, hash).Write(block[:n])
			}
		}
		switch {
		case !errors.Is(err, io.EOF):
			return err
		case hex.EncodeToString(hash.Sum(nil)) != digest:
			return errors.New("the binary arrived damaged")
		}
		return draft.CloseAtomicallyReplace()
	}
}

// binarySaver sends a binary as if it were state.
func binarySaver(binary *program.Binary) Saver {
	return func(prepare func(int, []byte) func() error) ([]byte, error) {
		return nil, binary.CopyTo(blockWriter(func(block []byte) error { return prepare(0, block)() }))
	}
}

type blockWriter func([]byte) error

func (write blockWriter) Write(p []byte) (int, error) {
	for block := range slices.Chunk(p, control.SlotSize) {
		if err := write(block); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
