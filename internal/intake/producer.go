package intake

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Producer is one [[intake]] table of the settings.
type Producer struct {
	Name   string `toml:"producer"`
	Folder string `toml:"folder"` // "" means the one of its name in the home
	Agent  string `toml:"agent"`  // the agent that it works for, if there is just one
}

// Producers lists all that may report.
type Producers []Producer

var validName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// Validate checks that each producer has a name and a folder of its own.
func (all Producers) Validate() error {
	for i, p := range all {
		if !validName.MatchString(p.Name) {
			return fmt.Errorf("intake %d: producer must be a name of up to 64 letters, digits or any of _.-, not %q", i+1, p.Name)
		}
		if p.Folder != "" && !filepath.IsAbs(p.Folder) {
			return fmt.Errorf("intake %d: folder must be an absolute path, not %q", i+1, p.Folder)
		}
		for _, other := range all[:i] {
			if strings.EqualFold(p.Name, other.Name) || within(p.Folder, other.Folder) || within(other.Folder, p.Folder) {
				return fmt.Errorf("intake %d: %q shares its name or folder with %q", i+1, p.Name, other.Name)
			}
		}
	}
	return nil
}

func within(path, dir string) bool {
	rest, err := filepath.Rel(dir, path)
	return dir != "" && err == nil && filepath.IsLocal(rest)
}

// id returns an event id that only p can have.
func (p Producer) id(parts ...string) event.ID {
	return event.NewID(idAnchor, append([]string{"intake", p.Name}, parts...)...)
}

// Gap returns a report that count of p's files were not recorded. The parts tell it from p's other gaps.
func (p Producer) Gap(reason string, count int64, message string, parts ...string) *event.Event {
	e := &event.Event{
		Time: event.Now(), Info: event.Info{ID: p.id(append([]string{"gap", reason}, parts...)...), Action: event.Gap},
		Severity: event.SeverityMedium, Message: message, Evidence: event.Evidence{Sources: event.Recorder},
		Health: &event.Health{Component: "intake", Reason: reason, Place: p.Name, Count: &count},
	}
	e.GenAI.Agent.ID = p.Agent
	return e
}
