package install

import (
	"path/filepath"

	"github.com/goccy/go-json/v2"
)

// OutsideSocket returns the socket of the recorder under another account that the plugin at s was installed for, if it was.
func (s Site) OutsideSocket() string {
	var r Recorder
	text, _ := readPluginFile(filepath.Join(s.Dir, recorderFile)) // Inspect says what is wrong with it
	if json.Unmarshal(text, &r) != nil || !r.Outside {
		return ""
	}
	return r.Socket
}
