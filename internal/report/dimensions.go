package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Dimensions lists what usage can be grouped by.
var Dimensions = []string{"person", "sender", "channel", "chat", "agent", "provider", "model", "backend", "trigger", "job", "session", "gateway", "day", "week", "month"}

func isPeriod(dimension string) bool {
	return dimension == "day" || dimension == "week" || dimension == "month"
}

// ParseDimensions reads names of dimensions, each string holding one or a list with commas.
func ParseDimensions(typed []string) ([]string, error) {
	chosen, err := (&Filter{Name: "dimension", Choices: Dimensions}).clean(typed)
	var by []string
	for _, dimension := range chosen {
		if !slices.Contains(by, dimension) {
			by = append(by, dimension)
		}
	}
	return by, err
}

// valueOf returns a slice's value in a dimension, or "" if it has none.
func (v *View) valueOf(s *ledger.Slice, dimension string) string {
	switch scope := s.Scope; dimension {
	case "person", "sender":
		if !isSomebody(scope.Sender) {
			return nobody(scope.Sender, event.Trigger(scope.Trigger))
		} else if dimension == "person" {
			return cmp.Or(v.People.Of(scope.Sender), scope.Sender)
		}
		return scope.Sender
	case "channel":
		return scope.Channel
	case "chat":
		if scope.Chat == "" {
			return ""
		}
		return join(":", scope.Channel, scope.Chat)
	case "agent":
		return scope.Agent
	case "provider":
		return scope.Provider
	case "model":
		return scope.Model
	case "backend":
		return scope.Backend
	case "trigger":
		return scope.Trigger
	case "job":
		return scope.Job
	case "session":
		return cmp.Or(scope.Session, scope.SessionKey)
	case "gateway":
		return scope.Gateway.ID
	case "day":
		return v.Local(s.Start).Format(time.DateOnly)
	case "week":
		year, week := v.Local(s.Start).ISOWeek()
		return fmt.Sprintf("%d-W%02d", year, week)
	default:
		return v.Local(s.Start).Format("2006-01")
	}
}
