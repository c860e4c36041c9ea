// Package otlp receives what OpenClaw's diagnostics-otel plugin exports over
// OTLP/HTTP, and turns it into events.
//
// A span names no session, run or sender, so it cannot be merged with what the
// plugin or the stores say of the same action. Its event stands in for theirs
// while they have none, and is otherwise an [Echo], which counts in no total.
package otlp

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Local is the name of the gateway to which the home belongs.
const Local = "local"

const (
	tokenSuffix = ".token"
	addressName = "address"
	// Ports are chosen below OpenClaw's, the dashboards' and those that systems hand out.
	firstPort, ports = 10_000, 8_000
)

func validName(name string) bool {
	const marks = "_.-"
	return name != "" && len(name) <= 64 && !strings.ContainsAny(name[:1], marks) && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789"+marks) == ""
}

// ErrName is returned for a gateway's name that cannot be used.
var ErrName = errors.New("a gateway's name is up to 64 letters, digits or any of _.-, and starts with a letter or digit")

// Settings is the [otlp] table.
type Settings struct {
	Listen      string `toml:"listen" setting:"plain"` // in place of the chosen port on loopback
	CertFile    string `toml:"cert_file"`
	KeyFile     string `toml:"key_file"`
	Operational bool   `toml:"operational"` // record metrics and infrastructure spans too
}

// Validate checks that s can be listened with.
func (s *Settings) Validate() error {
	if s.Listen != "" {
		_, port, err := net.SplitHostPort(s.Listen)
		if n, notPort := strconv.ParseUint(port, 10, 16); err != nil || notPort != nil || n == 0 {
			return fmt.Errorf(`otlp.listen must be a host and a port, as in "127.0.0.1:4318", not %q`, s.Listen)
		}
	}
	if s.CertFile+s.KeyFile != "" && (!filepath.IsAbs(s.CertFile) || !filepath.IsAbs(s.KeyFile)) {
		return errors.New("otlp.cert_file and otlp.key_file must both be absolute paths")
	}
	return nil
}

// Folder is the directory in a home that holds a token for each gateway, and the chosen address.
type Folder string

// FolderOf returns the Folder of a home.
func FolderOf(home string) Folder { return Folder(filepath.Join(home, "otlp")) }

// Access says where exports are received, and from whom.
type Access struct {
	Settings
	// Gateways holds the names by the SHA-256 of their tokens. With none, the receiver is off.
	Gateways map[[sha256.Size]byte]string
}

// Access reads f.
func (f Folder) Access(s Settings) (Access, error) {
	a := Access{s, map[[sha256.Size]byte]string{}}
	files, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return a, nil
	}
	for _, file := range files {
		if name, isToken := strings.CutSuffix(file.Name(), tokenSuffix); isToken && validName(name) {
			token, unread := f.read(file.Name())
			if err = cmp.Or(err, unread); unread == nil {
				a.Gateways[sha256.Sum256([]byte(token))] = name
			}
		}
	}
	if err == nil && a.Listen == "" && len(a.Gateways) > 0 {
		a.Listen, err = f.readOrMake(addressName, f.freeAddress)
	}
	return a, err
}

// Token returns a gateway's token, which it makes the first time.
func (f Folder) Token(gateway string) (string, error) {
	if !validName(gateway) {
		return "", ErrName
	}
	return f.readOrMake(gateway+tokenSuffix, func() (string, error) { return rand.Text(), nil })
}

func (f Folder) read(name string) (string, error) {
	path := filepath.Join(string(f), name)
	text, err := os.ReadFile(path)
	value := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	if err == nil && value == "" {
		err = fmt.Errorf("%s is empty: delete it, and run 'clawtrail otlp print-config'", path)
	}
	return value, err
}

// readOrMake returns one value to all who ask, even at the same moment.
func (f Folder) readOrMake(name string, choose func() (string, error)) (string, error) {
	value, err := f.read(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return value, err
	}
	if value, err = choose(); err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return "", err
	}
	draft, err := os.CreateTemp(string(f), "draft")
	if err != nil {
		return "", err
	}
	_, err = draft.WriteString(value + "\n")
	if err = errors.Join(err, draft.Sync(), draft.Close()); err == nil {
		if err = os.Link(draft.Name(), filepath.Join(string(f), name)); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	if err = errors.Join(err, os.Remove(draft.Name())); err != nil {
		return "", err
	}
	return f.read(name)
}

// freeAddress starts from f's path, so that homes whose recorders are not running differ too.
func (f Folder) freeAddress() (address string, err error) {
	start := int(crc32.ChecksumIEEE([]byte(f)) % ports)
	for i := range 100 {
		address = "127.0.0.1:" + strconv.Itoa(firstPort+(start+i)%ports)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}

// Endpoint returns the URL at which a gateway reaches the receiver.
func (a *Access) Endpoint(gateway string) string {
	host, port, _ := net.SplitHostPort(a.Listen) // it has been checked, or chosen
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
		if name, err := os.Hostname(); err == nil && gateway != Local {
			host = name
		}
	}
	if a.CertFile != "" {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}
