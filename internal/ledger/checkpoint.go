package ledger

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const maxRecords = 1 << 53 // which JSON can count

// keys are a ledger's secrets. The signer's name is the ledger's identity.
type keys struct {
	signer   note.Signer
	verifier note.Verifier
	public   string // the verifier, as text
	hashKey  []byte // for content
	ownKey   []byte // for bans, and for vouching for the index
}

var errKeyLost = errors.New("the signing key is lost")

// createKey makes a signing key in dir, unless it has one.
func createKey(dir string) error {
	if exists(dir, KeyName) {
		return nil
	}
	private, _, err := note.GenerateKey(rand.Reader, "clawtrail/"+strings.ToLower(rand.Text()[:16]))
	if err != nil {
		return err
	}
	return writeFile(dir, KeyName, []byte(private+"\n"))
}

// loadKeys derives all from the signing key, so that the writer trusts no other file.
func loadKeys(dir string) (k keys, err error) {
	path := filepath.Join(dir, KeyName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return k, fmt.Errorf("%w: there is no %s", errKeyLost, path)
	} else if err != nil {
		return k, fmt.Errorf("reading the signing key: %w", err)
	}
	private := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if k.signer, err = note.NewSigner(private); err != nil {
		return k, fmt.Errorf("%w: %s does not hold one", errKeyLost, path)
	}
	// NewSigner has checked the form: PRIVATE+KEY+name+hash+base64(algorithm, seed).
	seed, _ := base64.StdEncoding.DecodeString(strings.SplitN(private, "+", 5)[4])
	public, _ := ed25519.NewKeyFromSeed(seed[1:]).Public().(ed25519.PublicKey)
	if k.public, err = note.NewEd25519VerifierKey(k.signer.Name(), public); err != nil {
		return k, err
	}
	if k.verifier, err = note.NewVerifier(k.public); err != nil {
		return k, err
	}
	if k.hashKey, err = hkdf.Key(sha256.New, []byte(private), nil, "clawtrail content hash", sha256.Size); err != nil {
		return k, err
	}
	k.ownKey, err = hkdf.Key(sha256.New, []byte(private), nil, "clawtrail ledger", sha256.Size)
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
		if sizeErr == nil && rootErr == nil && size >= 0 && size <= maxRecords {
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
