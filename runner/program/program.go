// Package program recognises the binaries that accbuild builds.
package program

import (
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
)

// A Binary is a program's file, held open so that it can still be copied after
// it has been rebuilt or deleted.
type Binary struct {
	file   *os.File
	info   image.Program
	digest func() (string, error)
}

// Open finds a program as a shell would, and checks that accbuild built it.
func Open(name string) (*Binary, error) {
	path, err := LookPath(name)
	if err != nil {
		return nil, err
	}
	b, err := open(path)
	if err != nil {
		return nil, err
	}
	if b.info, err = Recognise(b.file); err != nil {
		b.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

// OpenFile is Open for a path, which is never looked for on PATH.
func OpenFile(path string) (*Binary, error) {
	if !strings.ContainsRune(path, filepath.Separator) {
		path = "./" + path
	}
	return Open(path)
}

// Find opens the first of the paths that holds exactly the program wanted.
func Find(want image.Program, paths ...string) (*Binary, error) {
	if want.Protocol != control.Version {
		return nil, fmt.Errorf("its program speaks protocol %d, and this accrun %d: use the accrun that saved it",
			want.Protocol, control.Version)
	}
	for _, path := range paths {
		if _, err := exec.LookPath(path); err != nil {
			continue
		}
		b, err := open(path)
		if err != nil {
			continue
		}
		if digest, err := b.digest(); err == nil && digest == want.SHA256 {
			b.info = want
			return b, nil
		}
		b.Close()
	}
	return nil, fmt.Errorf("its program is gone or has changed: put %s, which was saved with it, beside the image",
		filepath.Base(want.Copy))
}

// LookPath returns the absolute path of an executable.
func LookPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		return filepath.Abs(path)
	}
	if _, local := exec.LookPath("./" + name); local == nil && !filepath.IsAbs(name) {
		return "", fmt.Errorf("%s is not on PATH: write ./%s for the one here", name, name)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return "", fmt.Errorf("cannot run %s: %w", name, err)
}

func open(path string) (*Binary, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	b := &Binary{file: file}
	b.digest = sync.OnceValues(func() (string, error) { return Digest(b.content()) })
	return b, nil
}

// ErrPlain is the kind of error for a program that accbuild did not build.
var ErrPlain = errors.New("not built by accbuild")

type notGo struct{}

func (notGo) Error() string { return "not a Go program: accrun runs what accbuild has built" }
func (notGo) Unwrap() error { return ErrPlain }

// Recognise reads what accbuild recorded in a file.
func Recognise(file *os.File) (image.Program, error) {
	settings := make(map[string]string)
	build, err := buildinfo.Read(file)
	if err != nil {
		return image.Program{}, notGo{}
	}
	for _, setting := range build.Settings {
		settings[setting.Key] = setting.Value
	}
	features, ok := settings[control.FeaturesSetting]
	if !ok {
		return image.Program{}, fmt.Errorf("%w: build it with accbuild in place of go build", ErrPlain)
	}
	costModel, err := strconv.Atoi(settings[control.CostModelSetting])
	if err != nil || settings[control.VersionSetting] != strconv.Itoa(control.Version) {
		return image.Program{}, errors.New("built by another version of accbuild: rebuild it with the one that came with this accrun")
	}
	return image.Program{
		Path:      file.Name(),
		Features:  strings.Split(features, ","),
		Protocol:  control.Version,
		CostModel: costModel,
		Go:        build.GoVersion,
		Platform:  settings["GOOS"] + "/" + settings["GOARCH"],
	}, nil
}

// Path is where the binary was when it was opened.
func (b *Binary) Path() string { return b.file.Name() }

// Describe returns what an image records. Its first call hashes the file.
func (b *Binary) Describe() (info image.Program, err error) {
	info = b.info
	info.SHA256, err = b.digest()
	return info, err
}

// Require explains how to rebuild, unless the binary meets the needs.
func (b *Binary) Require(needs ...Need) error {
	return Require(filepath.Base(b.info.Path), b.info.Features, needs...)
}

// CopyTo writes out the bytes that Describe describes, or fails.
func (b *Binary) CopyTo(w io.Writer) error {
	want, err := b.digest()
	if err != nil {
		return err
	}
	got, err := Digest(io.TeeReader(b.content(), w))
	if err == nil && got != want {
		return fmt.Errorf("%s was overwritten while it ran", b.Path())
	}
	return err
}

// Replaced reports whether Path now leads to another file.
func (b *Binary) Replaced() bool {
	held, heldErr := b.file.Stat()
	named, namedErr := os.Stat(b.Path())
	return heldErr == nil && namedErr == nil && !os.SameFile(held, named)
}

// ReadAt reads the file that was opened.
func (b *Binary) ReadAt(p []byte, offset int64) (int, error) { return b.file.ReadAt(p, offset) }

// Close lets go of the file.
func (b *Binary) Close() { _ = b.file.Close() }

func (b *Binary) content() io.Reader { return io.NewSectionReader(b.file, 0, math.MaxInt64) }

// Digest returns the hash by which images know a binary.
func Digest(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}
