package ledger

import (
	"encoding/binary"
	"math"
	"path"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Scope holds what many events have in common, and what totals can be grouped by.
type Scope struct {
	Session, SessionKey, Agent string
	Sender                     string // as in "telegram:1001", or Ambiguous
	SenderName                 string
	Channel, Chat              string
	Trigger, Job, Backend      string
	Provider, Model            string
	Version                    string // of OpenClaw, where the plugin saw the event

	Gateway event.Gateway // only in a fleet
}

// Ambiguous stands for the sender of a turn in which several people took part.
const Ambiguous = "ambiguous"

const scopeColumns = `session, session_key, agent, sender, sender_name, channel, chat, "trigger", job, backend, provider, model, version`

func (s *Scope) fields() [13]*string {
	return [...]*string{&s.Session, &s.SessionKey, &s.Agent, &s.Sender, &s.SenderName, &s.Channel, &s.Chat,
		&s.Trigger, &s.Job, &s.Backend, &s.Provider, &s.Model, &s.Version}
}

// scanScope reads scopeColumns, which follow the scope's id.
func scanScope(s *sqlite.Stmt) *Scope {
	var scope Scope
	var ends [13]int
	text := make([]byte, 0, 512)
	for i := range ends { // as bytes, which SQLite need not copy
		start, size := len(text), s.ColumnLen(i+1)
		text = slices.Grow(text, size)[:start+size]
		ends[i] = start + s.ColumnBytes(i+1, text[start:])
	}
	all, start := string(text), 0
	for i, field := range scope.fields() {
		*field, start = all[start:ends[i]], ends[i]
	}
	return &scope
}

// The columns of an index row. Those from colAction to colMovedFrom hold the id of a name.
const (
	colTime  = iota
	colFirst // position of the event's first version, which orders events of one millisecond
	colPos   // position of its latest
	colIDHigh
	colIDLow
	colScope
	colAction
	colTool
	colRun
	colPath
	colMovedFrom
	colSources
	colSeverity
	colTraits
	colInput
	colOutput
	colCacheRead
	colCacheWrite
	colCost
	rowWidth
)

const rowColumns = `time, first, pos, id_high, id_low, scope, action, tool, run, path, moved_from,
	sources, severity, traits, input, output, cache_read, cache_write, cost`

// A row is what the index knows of an event.
type row [rowWidth]int64

// An event's traits say which totals it counts in.
const (
	isPrompt = 1 << iota
	isCommand
	isFailure
	isModelCall
	isUnmetered
	isUnpriced
	isRemainder
	isCompaction
	isFinding
	isTrouble
	isAction
	isUnanswered
	isLive // this and isStored follow from a row's sources, and are not stored
	isStored
)

func scanRow(s *sqlite.Stmt) (r row) {
	for i := range r {
		r[i] = s.ColumnInt64(i)
	}
	return r
}

func splitID(id event.ID) (high, low int64) {
	return int64(binary.BigEndian.Uint64(id[:8])), int64(binary.BigEndian.Uint64(id[8:]))
}

func joinID(high, low int64) (id event.ID) {
	binary.BigEndian.PutUint64(id[:8], uint64(high))
	binary.BigEndian.PutUint64(id[8:], uint64(low))
	return id
}

// A listing is an event's row before its scope and names are given ids.
type listing struct {
	row   row
	scope Scope
	names [colMovedFrom - colAction + 1]string
}

func listingOf(e *event.Event) (l listing) {
	l.scope = Scope{
		Session: e.Session.ID, SessionKey: e.GenAI.Conversation.ID, Agent: e.GenAI.Agent.ID,
		Sender: e.Sender.Key(), SenderName: e.Sender.Name, Channel: e.Channel(), Chat: e.Chat.ID,
		Trigger: string(e.Turn.Trigger), Job: e.Turn.Job, Backend: e.Turn.Backend,
		Provider: e.GenAI.Provider.Name, Model: e.Model, Version: e.Harness.Version, Gateway: e.Gateway,
	}
	if e.Sender.Basis == event.BasisAmbiguous {
		l.scope.Sender = Ambiguous
	}
	dir := e.Session.Directory
	l.names = [...]string{string(e.Info.Action), e.Tool.Name, e.Turn.ID, fullPath(dir, e.File.Path), fullPath(dir, e.File.PreviousPath)}

	r := &l.row
	r[colTime], r[colSources], r[colSeverity] = int64(e.Time), int64(e.Evidence.Sources), int64(e.Severity.Rank())
	r[colIDHigh], r[colIDLow] = splitID(e.Info.ID)
	r[colTraits] = traitsOf(e) | coverageOf(e)
	if u := e.GenAI.Usage; u != nil {
		r[colInput], r[colOutput], r[colCacheRead], r[colCacheWrite] = u.Input, u.Output, u.CacheRead.Tokens, u.CacheCreation.Tokens
		r[colCost] = int64(math.Round(u.EstimatedCost * 1e9))
	}
	return l
}

func traitsOf(e *event.Event) int64 {
	if e.Info.Action == event.FindingRaised {
		return isFinding
	} else if e.Evidence.Attestation == event.Claimed {
		return 0
	}
	switch e.Info.Action {
	case event.PromptSubmitted:
		return isPrompt
	case event.CommandExecuted:
		return isCommand
	case event.ToolFailed, event.SessionError:
		return isFailure
	case event.SessionCompacted:
		return isCompaction
	case event.TokenUsage:
		traits := int64(isModelCall)
		if e.Evidence.Recovery == event.RecoveryRemainder {
			traits = isRemainder
		}
		if e.GenAI.Usage == nil {
			return traits | isUnmetered
		} else if e.GenAI.Usage.EstimatedCost == 0 {
			return traits | isUnpriced
		}
		return traits
	default:
		return 0
	}
}

// coverageOf returns the traits by which the plugin's record is compared with the stores'.
func coverageOf(e *event.Event) int64 {
	switch action := e.Info.Action; {
	case e.Evidence.Attestation == event.Claimed:
		return 0
	case action == event.Gap, action == event.CapabilityDrift:
		return isTrouble
	case action.IsResult() && e.Evidence.Missing.Outcome == event.ExpectedButMissing:
		return isAction | isUnanswered
	case action.IsResult(), action == event.PromptSubmitted && !e.Prompt.Command, traitsOf(e)&isModelCall != 0:
		return isAction
	default:
		return 0
	}
}

// traits returns r's, with those that follow from its sources.
func (r *row) traits() int64 {
	traits, sources := r[colTraits], event.Source(r[colSources])
	if sources&(event.Plugin|event.Poll) == 0 {
		return traits &^ (isAction | isUnanswered)
	} else if traits&(isAction|isUnanswered) != isAction {
		return traits
	}
	if sources&event.Plugin != 0 {
		traits |= isLive
	}
	if sources&event.Poll != 0 {
		traits |= isStored
	}
	return traits
}

// fullPath puts a relative path under the working directory, when that is known.
func fullPath(dir, name string) string {
	if name == "" {
		return ""
	}
	name = strings.ReplaceAll(name, `\`, "/")
	if rooted := name[0] == '/' || name[0] == '~' || strings.Index(name, ":/") == 1; rooted {
		dir = ""
	}
	return path.Join(strings.ReplaceAll(dir, `\`, "/"), name)
}
