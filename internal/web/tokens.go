package web

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-json/v2"
	"github.com/gofrs/flock"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
)

const tokensName = "tokens.json"

// Access is what a token may read.
type Access string

// The kinds of access.
const (
	Metadata Access = "metadata"
	Content  Access = "content"
)

// Token is a named token, which lasts until it is revoked. Only its hash is kept.
type Token struct {
	Name    string     `json:"name"`
	Access  Access     `json:"access"`
	Created event.Time `json:"created"`
	Hash    string     `json:"sha256,omitzero"`
}

// ErrTokenName says how a token may be called.
var ErrTokenName = errors.New("a token's name is 1 to 64 letters, digits, dots, dashes, underscores or @")

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Tokens lists those of a home, oldest first.
func Tokens(dir home.Dir) (tokens []Token, err error) {
	text, err := os.ReadFile(dir.Path(tokensName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(text, &tokens)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", dir.Path(tokensName), err)
	}
	return tokens, nil
}

// CreateToken returns the secret of a new token.
func CreateToken(dir home.Dir, name string, access Access) (secret string, err error) {
	if plain, _ := regexp.MatchString(`^[\pL\pN._@-]{1,64}$`, name); !plain {
		return "", ErrTokenName
	}
	secret = rand.Text()
	return secret, editTokens(dir, name, func(tokens []Token, at int) ([]Token, error) {
		if at >= 0 {
			return nil, fmt.Errorf("there already is a token called %q: revoke it, or choose another name", tokens[at].Name)
		}
		return append(tokens, Token{name, access, event.Now(), hash(secret)}), nil
	})
}

// RevokeToken ends a token, from the next request on.
func RevokeToken(dir home.Dir, name string) error {
	return editTokens(dir, name, func(tokens []Token, at int) ([]Token, error) {
		if at < 0 {
			return nil, fmt.Errorf("no token is called %q", name)
		}
		return slices.Delete(tokens, at, at+1), nil
	})
}

// editTokens holds a lock, since an edit that was lost could bring a revoked token back.
func editTokens(dir home.Dir, name string, edit func(tokens []Token, at int) ([]Token, error)) error {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return err
	}
	lock := flock.New(dir.Path("tokens.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	tokens, err := Tokens(dir)
	if err == nil {
		tokens, err = edit(tokens, slices.IndexFunc(tokens, func(t Token) bool { return strings.EqualFold(t.Name, name) }))
	}
	if err != nil {
		return err
	}
	return writeJSON(dir.Path(tokensName), tokens)
}

// access returns what secret may read, or "". Comparing hashes takes a time that tells nothing of a secret.
func (s *Server) access(secret string) Access {
	given := hash(secret)
	if given == hash(s.owner) {
		return Content
	}
	tokens, _ := Tokens(s.Home) // a damaged file admits nobody, and 'clawtrail token list' says why
	for _, token := range tokens {
		if token.Hash == given {
			return token.Access
		}
	}
	return ""
}
