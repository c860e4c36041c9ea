package report

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Decisions returns the answers to the approvals that e's call needed.
func (v *View) Decisions(e *event.Event) (decisions []*event.Event, err error) {
	call := e.GenAI.Tool.Call
	if e.Turn.ID == "" || call.ID == "" || e.Approval != nil {
		return nil, nil
	}
	q := ledger.Query{Runs: []string{e.Turn.ID}, Gateways: gatewayOf(e), Since: call.Request.Anchor(),
		Actions: names([]event.Action{event.ApprovalAllowed, event.ApprovalDenied, event.ApprovalExpired})}
	for found, err := range v.Events(q) {
		if err != nil {
			return nil, err
		}
		// A provider can repeat a call's id, even in one run.
		if found.GenAI.Tool.Call.ID == call.ID && found.Command.Command == e.Command.Command && (!e.Info.Action.IsResult() || found.Time <= e.Time+event.Second) {
			decisions = append(decisions, found.Event)
		}
	}
	return decisions, nil
}

// Decision says how an approval was answered, and by whom.
func Decision(e *event.Event) string {
	return join(" ", result(e), decider(cmp.Or(e.Approval, &event.Approval{})))
}

// CommandsNaming returns, oldest first, up to n of the latest shell commands that have the one file
// of q as a word and pass its other filters. What a command does to a file is not recorded.
func (v *View) CommandsNaming(q ledger.Query, n int) (commands []ledger.Found, err error) {
	if len(q.Paths) != 1 || strings.ContainsAny(q.Paths[0], "*?[") || len(q.Actions)+len(q.Tools) > 0 || q.Search != "" {
		return nil, nil
	}
	name := path.Base(strings.ReplaceAll(q.Paths[0], `\`, "/"))
	q.Paths, q.Actions, q.Search, q.Newest = nil, []string{string(event.CommandExecuted)}, name, true
	for found, err := range v.Events(q) {
		if err != nil {
			return nil, err
		} else if hasWord(found.Command.Command, name) {
			if commands = append(commands, found); len(commands) == n {
				break
			}
		}
	}
	slices.Reverse(commands)
	return commands, nil
}

// hasWord reports whether text has name, and not only as part of a longer name.
func hasWord(text, name string) bool {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-", r) }
	for before, after, found := strings.Cut(text, name); found; before, after, found = strings.Cut(after, name) {
		if strings.TrimRightFunc(before, inName) == before && strings.TrimLeftFunc(after, inName) == after {
			return true
		}
	}
	return false
}
