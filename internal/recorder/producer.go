package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

const producerPrefix = "producer/"

var errPanic = errors.New("it met a fault in clawtrail")

// Producer is one boot of a process that runs the plugin.
type Producer struct {
	Boot               string     `json:"boot"`
	PID                int        `json:"pid,omitzero"`
	Version            string     `json:"openclaw,omitzero"`
	Gateway            bool       `json:"gateway"` // rather than one of OpenClaw's command-line processes
	ConversationAccess *bool      `json:"conversationAccess,omitzero"`
	FirstSeen          event.Time `json:"first_seen,omitzero"`
	LastSeen           event.Time `json:"last_seen,omitzero"`
	Connected          bool       `json:"connected,omitzero"` // never saved

	Seq       int64      `json:"seq,omitzero"`
	Breaks    int        `json:"breaks,omitzero"`
	LastBreak event.Time `json:"last_break,omitzero"`
	Gone      bool       `json:"gone,omitzero"` // it said goodbye, or its silence is on record

	Heard   event.Time               `json:"heard,omitzero"`   // the time of its latest envelope
	Checked event.Time               `json:"checked,omitzero"` // the runs that ended up to here have been checked for drift
	Drifts  map[event.Signal]Drifted `json:"drifts,omitzero"`
}

// Stopped reports whether p went away in good order.
func (p *Producer) Stopped() bool { return p.Gone && !p.Connected && p.LastBreak <= p.LastSeen }

// producers lists the saved boots, the last seen first.
func producers(reader *ledger.Reader) ([]Producer, error) {
	saved, err := reader.States(producerPrefix)
	var all []Producer
	for _, value := range saved {
		var p Producer
		err = cmp.Or(err, json.Unmarshal(value, &p))
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b Producer) int { return cmp.Compare(b.LastSeen, a.LastSeen) })
	return all, err
}

// A received envelope is one that was parsed, or the reason why it was not.
type received struct {
	*openclaw.Envelope
	err error
}

// take records the envelopes that p has not sent before.
func (p *Producer) take(c *correlate.Correlator, envelopes []received, publishers openclaw.Publishers) {
	var unreadable *event.Event
	for _, in := range envelopes {
		seq := cmp.Or(in.Seq, p.Seq+1)
		if seq <= p.Seq {
			continue
		}
		if in.err != nil {
			// What else it says cannot be trusted, and a run of such lines is one gap.
			if p.Seq++; unreadable == nil {
				unreadable = p.gap(c, event.Now(), event.Health{Reason: "unreadable", Count: new(int64)}, "an envelope could not be read: "+in.err.Error())
			}
			*unreadable.Health.Count++
			continue
		}
		unreadable = nil
		if skipped := seq - p.Seq - 1; skipped > 0 {
			p.gap(c, in.At(), event.Health{Reason: "sequence_jump", Count: &skipped, Until: in.At()},
				fmt.Sprintf("%d envelopes are not in this ledger, though the plugin delivered them", skipped))
		}
		p.Seq, p.LastSeen, p.Gone = seq, max(p.LastSeen, in.At()), in.Hook == openclaw.Goodbye
		p.FirstSeen, p.Heard = min(p.FirstSeen, in.At()), max(p.Heard, in.At())
		switch in.Hook {
		case openclaw.Goodbye:
		case openclaw.Dropped:
			loss := in.Loss()
			p.gap(c, in.At(), loss, fmt.Sprintf("the plugin dropped %d envelopes", *loss.Count))
		default:
			if err := p.understand(c, in.Envelope, publishers); err != nil {
				c.Emit(p.gapEvent(in.At(), event.Health{Reason: "not_understood", Count: new(int64(1))}, "an envelope was not recorded in full: "+err.Error()))
			}
		}
	}
}

// understand passes an envelope to the correlator. A panic is an error, or the plugin would send it again for ever.
func (p *Producer) understand(c *correlate.Correlator, env *openclaw.Envelope, publishers openclaw.Publishers) (err error) {
	defer func() {
		if recover() != nil {
			err = errPanic
		}
	}()
	stream := correlate.Stream{Boot: p.Boot, Breaks: p.Breaks, Since: p.LastBreak}
	if env.IsEnrichment() {
		publishers.Enrich(c, stream, env)
		return nil
	}
	return openclaw.Live(c, stream, env)
}

// gap records that envelopes were lost, which breaks p's stream.
func (p *Producer) gap(c *correlate.Correlator, at event.Time, loss event.Health, message string) *event.Event {
	p.Breaks, p.LastBreak = p.Breaks+1, max(at, loss.Until)
	e := p.gapEvent(at, loss, message)
	c.Emit(e)
	return e
}

func (p *Producer) gapEvent(at event.Time, loss event.Health, message string) *event.Event {
	e := ownEvent(event.Gap, at, p.Boot, strconv.FormatInt(p.Seq, 10), loss.Reason)
	loss.Component = "plugin"
	e.Severity, e.Health, e.Message = event.SeverityHigh, &loss, message
	return e
}

// vanish records that p went away without a goodbye.
func (p *Producer) vanish(c *correlate.Correlator) {
	p.Gone = true
	now := event.Now()
	p.gap(c, now, event.Health{Reason: "no_goodbye", Since: p.LastSeen, Until: now},
		"OpenClaw stopped without saying goodbye, so an unknown number of its last envelopes may be missing")
}
