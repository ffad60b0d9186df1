package bench

import (
	"io/fs"
	"maps"
	"os"
	"testing"
)

func TestEmbeddedSourcesMatchTheCheckout(t *testing.T) {
	h := &harness{scratch: t.TempDir()}
	for _, module := range []string{"heaps", "kernels", "wazero", "workloads"} {
		unpacked, err := h.unpack(module)
		if err != nil {
			t.Fatal(err)
		}
		if !maps.Equal(readTree(t, unpacked), readTree(t, module)) {
			t.Errorf("sources.zip has another %s than the checkout: run go generate ./bench", module)
		}
	}
}

func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files, tree := map[string]string{}, os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		files[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
