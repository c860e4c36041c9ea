package correlate

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxInbound = 256
	maxPending = 32
	// An unanswered prompt older than this is no longer taken to be part of the next turn.
	promptPatience = 10 * event.Minute
	// OpenClaw stores a message up to this long before the run that answers it begins.
	runSetup = 30 * event.Second
)

// Anchor is the transcript entry that declares an action.
type Anchor struct {
	Entry string
	Time  event.Time // the one inside the message, which the live update carries too
}

func (a Anchor) id(parts ...string) event.ID {
	return event.NewID(a.Time, append(parts, a.Entry)...)
}

// Inbound is a chat message as it arrived, before it belongs to a session or a run.
type Inbound struct {
	SessionKey string
	Sent       event.Time   `json:",omitzero"`
	Sender     event.Sender `json:",omitzero"`
	Chat       event.Chat   `json:",omitzero"`
	Command    event.ID     `json:",omitzero"` // its event, if it was recorded as a slash command
}

type inbox struct {
	Stream   Stream
	Messages []Inbound
}

// Receive notes an inbound message, which can later name the sender of a prompt.
func (c *Correlator) Receive(stream Stream, message Inbound) {
	box := c.inbox(stream)
	box.Messages = keepLast(append(box.Messages, message), maxInbound)
}

func (c *Correlator) inbox(stream Stream) *inbox {
	box := Edit[inbox](c, "inbox")
	if box.Stream != stream {
		*box = inbox{Stream: stream}
	}
	return box
}

// Prompt is a user entry of a transcript.
type Prompt struct {
	Anchor
	Entered event.Time // when it reached the transcript
	// Event holds the text, and the sender and chat as far as the entry names them.
	Event   *event.Event
	Trigger event.Trigger // set when no person wrote it
	Job     string
	System  bool  // written by OpenClaw itself
	Owner   *bool // whether its sender, named or not, owns the gateway
	// ClientKey is the id that a client such as the web chat gave its message.
	ClientKey string
}

// prompt is what a turn needs to know of one.
type prompt struct {
	context
	ID     event.ID
	System bool `json:",omitzero"`
}

// Prompt records a user entry.
func (s *Session) Prompt(in Prompt) {
	s.begin(in.Entered)
	e := in.Event
	p := prompt{context{in.Entered, event.Turn{Trigger: in.Trigger, Job: in.Job}, e.Sender, e.Chat}, in.id("prompt"), in.System}
	t := s.current()
	opens := t != nil && s.source == event.Plugin && t.Prompts+t.Replies == 0 && !t.Blind
	if s.source == event.Plugin && !in.System {
		var expected event.Sender
		if opens {
			expected = t.Sender
		}
		e.Info.Replaces = s.identify(&p, &in, &expected)
	}
	if p.Sender.ID != "" {
		p.Sender.Channel = cmp.Or(p.Sender.Channel, p.Chat.Channel, s.chat.Channel)
	}
	if opens {
		s.open(t, &p)
	} else {
		s.Pending = keepLast(append(s.Pending, p), maxPending)
	}
	s.emit(e, p.ID, &p.context)
}

// identify completes p from the inbound message that it came from. Some
// entries carry that message's id. Others have only its time, in whole
// seconds, which names a sender only if no other person's message fits.
// It returns the event that the message has already been recorded as, if any.
func (s *Session) identify(p *prompt, in *Prompt, expected *event.Sender) event.ID {
	box, sent, id := s.c.inbox(s.stream), in.Time, cmp.Or(p.Chat.MessageID, in.ClientKey)
	if p.Sender.ID != "" {
		expected = &p.Sender
	}
	var fits []int
	for i := range box.Messages {
		m := &box.Messages[i]
		switch {
		case m.SessionKey != s.life.Key && m.Command.IsZero(), expected.ID != "" && !expected.Is(&m.Sender):
		case id != "":
			if m.Chat.MessageID == id && (m.Sent == sent || m.Sent == 0) {
				fits = append(fits, i)
			}
		case m.Sent == sent && sent > s.stream.Since && m.SessionKey == s.life.Key:
			fits = append(fits, i)
		}
	}
	if len(fits) == 0 {
		return event.ID{}
	}
	first := box.Messages[fits[0]]
	if len(fits) > 1 {
		if slices.ContainsFunc(fits, func(i int) bool { return !first.Sender.Is(&box.Messages[i].Sender) }) {
			for _, i := range fits {
				p.Sender = ambiguous(p.Sender, box.Messages[i].Sender)
			}
			return event.ID{}
		}
		first.Chat.MessageID, first.Command = "", event.ID{}
	} else {
		box.Messages = slices.Delete(box.Messages, fits[0], fits[0]+1)
	}
	if p.Sender.ID == "" && first.Sender.ID != "" {
		p.Sender = first.Sender
		p.Sender.Basis, p.Sender.Owner = event.BasisMessage, in.Owner
	}
	p.Sender, p.Chat = fillSender(p.Sender, first.Sender), fillChat(p.Chat, first.Chat)
	return first.Command
}

// open makes p the prompt that started t, and gives each what the other knows.
func (s *Session) open(t *turn, p *prompt) {
	t.Prompts++
	t.Turn.Job = cmp.Or(t.Turn.Job, p.Turn.Job)
	t.Turn.Trigger = cmp.Or(t.Turn.Trigger, p.Turn.Trigger)
	if t.Turn.Trigger == "" && !p.System {
		t.Turn.Trigger = event.TriggerUser
	}
	switch {
	case p.Sender.Basis == "":
	case t.Sender.Basis == "" && !t.Turn.Trigger.Unattended():
		if t.Sender = p.Sender; t.Sender.Basis == event.BasisNative {
			t.Sender.Basis = event.BasisRun
		}
	case t.Sender.Is(&p.Sender):
		t.Sender = fillSender(t.Sender, p.Sender)
	default:
		t.Sender = ambiguous(t.Sender, p.Sender)
	}
	if !t.Turn.Trigger.Unattended() {
		t.Chat = fillChat(t.Chat, p.Chat)
	}
	if p.Sender.Basis != event.BasisNative && (t.Sender.Basis != event.BasisAmbiguous || p.Sender.Basis == "") {
		p.Sender = t.Sender
	}
	p.Turn, p.Chat = t.Turn, fillChat(p.Chat, t.Chat)
	s.announceTurn(t)
}

// admit lets the pending prompts into t. The latest that fits opens it, if
// nothing has. From any other person's, or a job's, the turn is ambiguous.
func (s *Session) admit(t *turn) {
	if t.Internal {
		return
	}
	s.Pending = slices.DeleteFunc(s.Pending, func(p prompt) bool { return p.At < t.At-promptPatience && !t.Sender.Is(&p.Sender) })
	if len(s.Pending) == 0 {
		return
	}
	opener := -1
	if t.Prompts+t.Replies == 0 && !t.Blind {
		if last := len(s.Pending) - 1; t.mayAnswer(&s.Pending[last]) {
			opener = last
		}
		for i := range s.Pending {
			if t.Sender.Is(&s.Pending[i].Sender) {
				opener = i
			}
		}
		if opener >= 0 {
			s.open(t, &s.Pending[opener])
		}
	}
	for i := range s.Pending {
		p := &s.Pending[i]
		asks := !p.System || p.Turn.Trigger.Unattended() && t.Sender.ID != "" && i > opener
		if i != opener && !t.Blind && asks && !t.Sender.Is(&p.Sender) {
			if t.Sender, t.Chat = ambiguous(t.Sender, p.Sender), commonChat(t.Chat, p.Chat); t.Replies == 0 {
				s.announceTurn(t) // either may have started it
			}
		}
		if (i == opener || i > opener && t.mayAnswer(p)) && !t.Blind {
			p.Turn = t.Turn
			s.emit(new(event.Event), p.ID, &p.context)
		}
	}
	s.Pending = nil
}

// mayAnswer reports whether p can be what t was started or steered by. A person's message that
// went unanswered is in the next run's context too, but that run need not be theirs.
func (t *turn) mayAnswer(p *prompt) bool {
	began := cmp.Or(t.Began, t.At)
	return p.Sender.Basis == "" || p.At >= began || t.Sender.Is(&p.Sender) ||
		!t.Nameless && t.ReportsOn == "" && p.At > t.Follows && began-p.At <= runSetup
}

// ambiguous returns the sender of a turn in which both took part.
func ambiguous(a, b event.Sender) event.Sender {
	known := slices.Concat(a.Candidates, b.Candidates, []string{a.Key(), b.Key()})
	slices.Sort(known)
	known = slices.Compact(known)
	if known[0] == "" {
		known = known[1:]
	}
	if len(known) == 0 {
		known = nil
	}
	return event.Sender{Basis: event.BasisAmbiguous, Candidates: keepLast(known, maxPending)}
}

// fillSender completes sender from other, if they are one person.
func fillSender(sender, other event.Sender) event.Sender {
	if sender.Is(&other) {
		sender.Name, sender.Channel = cmp.Or(sender.Name, other.Name), cmp.Or(sender.Channel, other.Channel)
		sender.Account, sender.Owner = cmp.Or(sender.Account, other.Account), cmp.Or(sender.Owner, other.Owner)
	}
	return sender
}
