package web

import (
	"bytes"
	"fmt"
	"html"
	"os"

	"github.com/goccy/go-json/v2"
	"github.com/natefinch/atomic"

	"github.com/clawtrail/clawtrail/internal/home"
)

// Files in the home, which only its owner can read.
const (
	addressName = "dashboard.json"
	signInName  = "dashboard.html"
)

// Address says where a recorder serves its dashboard, or why it does not.
type Address struct {
	PID   int    `json:"pid"`
	URL   string `json:"url,omitzero"`
	Token string `json:"token,omitzero"`
	Error string `json:"error,omitzero"`
}

// Link signs in. A browser sends the part behind # to no server or proxy.
func (a Address) Link() string { return a.URL + "/#token=" + a.Token }

// ReadAddress returns what the last recorder of a home wrote, which may have ended since.
func ReadAddress(dir home.Dir) (a Address, err error) {
	text, err := os.ReadFile(dir.Path(addressName))
	if err == nil {
		err = json.Unmarshal(text, &a)
	}
	return a, err
}

func writeAddress(dir home.Dir, a Address) error { return writeJSON(dir.Path(addressName), a) }

// WriteSignIn writes a page that forwards to a link, and returns its path. A
// browser is started on that, since every user can read a program's arguments.
func WriteSignIn(dir home.Dir, link string) (string, error) {
	page := fmt.Sprintf(`<!doctype html><meta http-equiv="refresh" content="0;url=%s"><title>clawtrail</title>`, html.EscapeString(link))
	return dir.Path(signInName), atomic.WriteFile(dir.Path(signInName), bytes.NewBufferString(page))
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(append(text, '\n')))
}
