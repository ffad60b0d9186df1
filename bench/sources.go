package bench

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
)

// sourcesZip lets an installed accbench work without a checkout. The suites are
// modules of their own, into which go:embed cannot reach, hence the archive.
//
//go:generate go run ./internal/pack sources.zip heaps kernels wazero workloads
//go:embed sources.zip
var sourcesZip []byte

func (h *harness) sources() (fs.FS, error) {
	if h.Sources != "" {
		return os.DirFS(h.Sources), nil
	}
	return zip.NewReader(bytes.NewReader(sourcesZip), int64(len(sourcesZip)))
}

// unpack returns a private copy of a suite's module, which the caller may edit.
func (h *harness) unpack(module string) (string, error) {
	all, err := h.sources()
	if err != nil {
		return "", err
	}
	if _, err := fs.Stat(all, module+"/go.mod"); err != nil {
		return "", fmt.Errorf("%s has no module %s: give --sources the bench folder of a checkout", h.Sources, module)
	}
	files, err := fs.Sub(all, module)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(h.scratch, module)
	if err != nil {
		return "", err
	}
	return dir, os.CopyFS(dir, files)
}
