// Package home knows the directory that holds one gateway's ledger: its
// settings, and the addresses at which its recorder listens.
package home

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
)

// Dir is the absolute path of a home.
type Dir string

// Find returns the home named by flag, else by $CLAWTRAIL_HOME, else the one in OpenClaw's state directory.
func Find(flag string, getenv func(string) string, stateDir func() (string, error)) (Dir, error) {
	path := cmp.Or(flag, getenv("CLAWTRAIL_HOME"))
	if path == "" {
		state, err := stateDir()
		if err != nil {
			return "", err
		}
		path = string(Default(state))
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Default returns the home in a state directory of OpenClaw's.
func Default(stateDir string) Dir { return Dir(filepath.Join(stateDir, "clawtrail")) }

// Path returns the path of a file in d.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Ingest returns the address at which producers append.
func (d Dir) Ingest() string { return d.address("ingest") }

// Control returns the address at which the owner's commands reach the recorder.
func (d Dir) Control() string { return d.address("control") }

// tag tells homes apart in a namespace that they share.
func (d Dir) tag() string {
	sum := sha256.Sum256([]byte(d))
	return "clawtrail-" + hex.EncodeToString(sum[:8])
}
