package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"math"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Limits keeps what was pruned or erased from being recorded again.
type Limits struct {
	Before event.Time `json:"before,omitzero"` // history older than this was pruned
	Bans   []Ban      `json:"bans,omitzero"`
}

// Ban stands for something that was erased, by a keyed hash of its name.
type Ban struct {
	Hash  [16]byte   `json:"hash"`
	Since event.Time `json:"since,omitzero"`
	Until event.Time `json:"until,omitzero"` // what happens later is recorded as usual

	// A secret is found by its length and 16 bits of a keyed rolling hash.
	Length int    `json:"length,omitzero"`
	Print  uint16 `json:"print,omitzero"`
}

// A subject is what a ban is about.
type subject struct {
	kind byte
	name string
}

const (
	aSender  = 'p' // a sender's key, or an id on any channel
	aBareID  = 'b' // a sender's id, where no channel is known
	anAlias  = 'a' // a person's name, where it stands in a session key
	aSummary = 'c' // the compactions of a session, which quote its turns
	aSession = 's' // by id or key
	aRun     = 'r' // its events that name nobody
	aLoose   = 'l' // a run's events that name no session
	aSpan    = 't' // a session's events between two times that name no run and nobody
	aSecret  = 'x'
)

// latest is the position of what is not recorded yet.
const latest = math.MaxInt64 - 1

// A placedBan holds for every record before its own, whatever time that gives.
type placedBan struct {
	Ban
	pos int64
}

// A limiter applies the limits of a ledger. Only holdsSecret may be called on several goroutines.
type limiter struct {
	Limits
	key     []byte
	byHash  map[[16]byte][]placedBan
	secrets []Ban
	known   map[subject][]placedBan // saves hashing
}

func newLimiter(key []byte) *limiter {
	return &limiter{key: key, byHash: map[[16]byte][]placedBan{}, known: map[subject][]placedBan{}}
}

func (l *limiter) add(pos int64, more Limits) {
	l.Before, l.Bans = max(l.Before, more.Before), append(l.Bans, more.Bans...)
	for _, ban := range more.Bans {
		if l.byHash[ban.Hash] = append(l.byHash[ban.Hash], placedBan{ban, pos}); ban.Length > 0 {
			l.secrets = append(l.secrets, ban)
		}
	}
	clear(l.known)
}

// clone returns a limiter for another goroutine.
func (l *limiter) clone() *limiter {
	c := newLimiter(l.key)
	c.Before, c.Bans, c.secrets = l.Before, slices.Clone(l.Bans), slices.Clone(l.secrets)
	for hash, bans := range l.byHash {
		c.byHash[hash] = slices.Clone(bans)
	}
	return c
}

func (l *limiter) has(ban Ban) bool {
	return slices.ContainsFunc(l.byHash[ban.Hash], func(b placedBan) bool { return b.Ban == ban })
}

func (l *limiter) hash(s subject) [16]byte {
	if s.kind != aSecret {
		s.name = strings.ToLower(s.name)
	}
	mac := hmac.New(sha256.New, l.key)
	mac.Write(append([]byte{s.kind}, s.name...))
	return [16]byte(mac.Sum(nil))
}

// bans reports whether s is banned for an event of that time, recorded at pos.
func (l *limiter) bans(s subject, at event.Time, pos int64) bool {
	if s.name == "" {
		return false
	}
	bans, known := l.known[s]
	if !known {
		if len(l.known) > maxRemembered {
			clear(l.known)
		}
		bans = l.byHash[l.hash(s)]
		l.known[s] = bans
	}
	return slices.ContainsFunc(bans, func(b placedBan) bool { return at >= b.Since && (at <= b.Until || b.Since == 0 && pos < b.pos) })
}

func (l *limiter) bansSender(channel, id string, at event.Time, pos int64) bool {
	if id == "" {
		return false
	} else if channel == "" {
		return l.bans(subject{aBareID, id}, at, pos)
	}
	return l.bans(subject{aSender, channel + ":" + id}, at, pos) || l.bans(subject{aSender, id}, at, pos)
}

// namesBanned reports whether s is a banned person, or lists one as a candidate.
func (l *limiter) namesBanned(s *event.Sender, at event.Time, pos int64) bool {
	return l.bansSender(s.Channel, s.ID, at, pos) || slices.ContainsFunc(s.Candidates, func(key string) bool {
		channel, id, ok := strings.Cut(key, ":")
		return ok && l.bansSender(channel, id, at, pos) || l.bansSender("", key, at, pos)
	})
}

// owns reports whether all of e falls under a ban.
func (l *limiter) owns(e *event.Event, pos int64) bool {
	bans := func(kind byte, name string) bool { return l.bans(subject{kind, name}, e.Time, pos) }
	switch {
	case len(l.Bans) == 0 || e.Content.Retention == event.Erased:
		return false
	case l.namesBanned(&e.Sender, e.Time, pos), bans(aSession, e.Session.ID), bans(aSession, e.GenAI.Conversation.ID), bans(aSession, e.Session.ParentID):
		return true
	case e.Session.ID == "" && bans(aLoose, e.Turn.ID):
		return true
	case e.Sender.ID != "":
		return false
	case e.Chat.Type == "direct" && l.bansSender(e.Channel(), e.Chat.ID, e.Time, pos), l.bansKey(e, pos):
		return true
	case bans(aRun, e.Turn.ID), bans(aRun, e.Turn.ParentID), e.Subagent != nil && e.Session.ID == "" && bans(aRun, e.Subagent.Run):
		return true
	}
	return e.Turn.ID == "" && !e.Turn.Trigger.Unattended() && e.Info.Action != event.SessionStarted &&
		e.Info.Action != event.SessionEnded && bans(aSpan, e.Session.ID)
}

// bansKey reports whether e's session is a direct chat whose key ends in a banned person, or in a thread with one.
func (l *limiter) bansKey(e *event.Event, pos int64) bool {
	if e.Chat.Type != "direct" {
		return false
	}
	_, peer, _ := strings.Cut(e.GenAI.Conversation.ID, ":direct:")
	short, _, _ := strings.Cut(peer, ":") // an id may hold colons too
	return l.bansSender(e.Channel(), peer, e.Time, pos) || l.bansSender(e.Channel(), short, e.Time, pos) || l.bans(subject{anAlias, short}, e.Time, pos)
}

// mentions reports whether e, which is somebody else's, must lose a part.
func (l *limiter) mentions(e *event.Event, pos int64) bool {
	return len(l.Bans) > 0 && (l.bansApprover(e, pos) || l.bansSummary(e, pos))
}

func (l *limiter) bansSummary(e *event.Event, pos int64) bool {
	return e.Info.Action == event.SessionCompacted && e.Content.Bytes > 0 && l.bans(subject{aSummary, e.Session.ID}, e.Time, pos)
}

func (l *limiter) bansApprover(e *event.Event, pos int64) bool {
	return e.Approval != nil && l.namesBanned(&e.Approval.By, e.Time, pos)
}

// refuses reports whether e, which the ledger does not have, must stay out.
// Only history counts as pruned, so that a wrong clock cannot stop the recording.
func (l *limiter) refuses(e *event.Event) bool {
	history := e.Evidence.Sources&event.Poll != 0 || e.Evidence.Attestation == event.Derived
	return history && e.Time < l.Before || l.owns(e, latest)
}

// mayConcern reports whether entry cannot simply be recorded as it is.
func (l *limiter) mayConcern(entry *Entry) bool {
	return l.refuses(entry.event) || l.mentions(entry.event, latest) || l.holdsSecret(entry.bare) || l.holdsSecret(entry.body.json())
}

// scrub returns what may be kept of the event at pos: e itself, if that is all of it.
func (l *limiter) scrub(e *event.Event, pos int64) (*event.Event, error) {
	if e.Health != nil && e.Health.Component == "ledger" {
		return e, nil
	}
	switch {
	case l.owns(e, pos):
		e = Anonymous(e)
	case l.bansApprover(e, pos):
		unsigned, approval := *e, *e.Approval
		approval.By = event.Sender{}
		unsigned.Approval, unsigned.Raw.OpenClaw = &approval, nil
		e = &unsigned
	case l.bansSummary(e, pos):
		bare := *e
		bare.SetText(event.Text{})
		bare.Content, bare.Truncated = event.Content{}, false
		e = &bare
	}
	return l.maskEvent(e)
}

// Anonymous returns what is left of e when it is erased whole: its share of the totals, under its id.
func Anonymous(e *event.Event) *event.Event {
	evidence := e.Evidence
	evidence.Missing = event.Missing{Usage: evidence.Missing.Usage, Outcome: evidence.Missing.Outcome}
	return &event.Event{
		Time: e.Time, Info: event.Info{ID: e.Info.ID, Action: e.Info.Action}, Message: "erased", Model: e.Model,
		Prompt:   event.Prompt{Command: e.Prompt.Command},
		GenAI:    event.GenAI{Agent: e.GenAI.Agent, Provider: e.GenAI.Provider, Usage: e.GenAI.Usage},
		Evidence: evidence, Content: event.Content{Retention: event.Erased},
	}
}
