package ledger

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/natefinch/atomic"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// keys are a ledger's secrets. The signer's name is the ledger's identity.
type keys struct {
	signer   note.Signer
	verifier note.Verifier
	hashKey  []byte
}

// createKeys makes a key pair in dir, unless it has one.
func createKeys(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, KeyName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	private, public, err := note.GenerateKey(rand.Reader, "clawtrail/"+strings.ToLower(rand.Text()[:16]))
	if err != nil {
		return err
	}
	if err := atomic.WriteFile(filepath.Join(dir, PublicKeyName), strings.NewReader(public+"\n")); err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(dir, KeyName), strings.NewReader(private+"\n"))
}

func loadKeys(dir string) (k keys, err error) {
	path := filepath.Join(dir, KeyName)
	text, err := os.ReadFile(path)
	if err != nil {
		return k, fmt.Errorf("reading the signing key: %w", err)
	}
	private := strings.TrimSpace(string(text))
	if k.signer, err = note.NewSigner(private); err != nil {
		return k, fmt.Errorf("%s: %w", path, err)
	}
	if k.hashKey, err = hkdf.Key(sha256.New, []byte(private), nil, "clawtrail content hash", sha256.Size); err != nil {
		return k, err
	}
	k.verifier, err = ReadPublicKey(filepath.Join(dir, PublicKeyName))
	return k, err
}

// ReadPublicKey reads a file such as ledger.pub.
func ReadPublicKey(path string) (note.Verifier, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the public key: %w", err)
	}
	key, err := note.NewVerifier(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("%s is not a ledger's public key: %w", path, err)
	}
	return key, nil
}

// sign returns a checkpoint: a signed note of the ledger's name, size and root hash.
func (k keys) sign(tree tlog.Tree) ([]byte, error) {
	return note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", k.signer.Name(), tree.N, tree.Hash)}, k.signer)
}

// OpenCheckpoint returns the tree that key signed in checkpoint. It forgives
// what mail and editors do to text: other line ends, indents and outer blank lines.
func OpenCheckpoint(checkpoint []byte, key note.Verifier) (tlog.Tree, error) {
	var clean strings.Builder
	for line := range strings.Lines(strings.TrimSpace(strings.TrimPrefix(string(checkpoint), "\ufeff"))) {
		clean.WriteString(strings.TrimSpace(line) + "\n")
	}
	signed, err := note.Open([]byte(clean.String()), note.VerifierList(key))
	if _, other := errors.AsType[*note.UnverifiedNoteError](err); other {
		return tlog.Tree{}, fmt.Errorf("it is not signed by the key of %s", key.Name())
	} else if err != nil {
		return tlog.Tree{}, err
	}
	if lines := strings.Split(signed.Text, "\n"); len(lines) >= 4 && lines[0] == key.Name() {
		size, sizeErr := strconv.ParseInt(lines[1], 10, 64)
		root, rootErr := tlog.ParseHash(lines[2])
		if sizeErr == nil && rootErr == nil && size >= 0 {
			return tlog.Tree{N: size, Hash: root}, nil
		}
	}
	return tlog.Tree{}, errors.New("it is signed, but is not a checkpoint")
}

// head returns the tree that the last commit signed.
func (c conn) head(key note.Verifier) (tlog.Tree, error) {
	checkpoint, err := c.meta("checkpoint")
	if err != nil {
		return tlog.Tree{}, err
	}
	tree, err := OpenCheckpoint(checkpoint, key)
	if err != nil {
		return tree, damaged(nowhere, "the ledger's own checkpoint is not valid: %v", err)
	}
	return tree, nil
}
