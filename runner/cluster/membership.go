package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/state"
	"github.com/acc/acc/runner/store"
	"github.com/acc/acc/runner/trust"
)

const membershipVersion = 1

// Settings are the flags of accrun serve that hold until they are given again.
type Settings struct {
	Name   string         `json:"name,omitempty"`
	Listen string         `json:"listen,omitempty"`
	Shared []string       `json:"shared,omitempty"`
	Lease  time.Duration  `json:"lease_ns,omitempty"`
	Etcd   state.External `json:"etcd,omitzero"`
	// Balance is "on", "off", or "" for on.
	Balance string `json:"balance,omitempty"`
}

// A Membership is what a host remembers of itself and of its cluster.
type Membership struct {
	Version int          `json:"version"`
	Secret  trust.Secret `json:"secret"`
	Settings
	// Port is where it last listened.
	Port int `json:"port,omitempty"`
	// Joined says that it has no etcd of its own.
	Joined bool         `json:"joined,omitempty"`
	Roster []queue.Host `json:"roster,omitempty"`
}

// ReadMembership returns that of a new host if there is no such file.
func ReadMembership(path string) (m Membership, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Membership{Version: membershipVersion, Secret: trust.NewSecret()}, nil
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("%s is damaged: %w", path, err)
	} else if m.Version != membershipVersion {
		return m, fmt.Errorf("%s has version %d, and this accrun reads version %d: use the accrun that wrote it", path, m.Version, membershipVersion)
	}
	return m, nil
}

// Write replaces the file, which only its owner may read.
func (m Membership) Write(path string) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err == nil {
		err = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return err
	}
	return store.SyncDir(filepath.Dir(path))
}
