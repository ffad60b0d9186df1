package state

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAnotherVersionIsRefused(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "etcd")
	s, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	_, err = s.client.Put(t.Context(), versionKey, "99")
	if s.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "stored in version 99") {
		t.Errorf("got %v, want a refusal", err)
	}
}
