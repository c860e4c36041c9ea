package correlate

import (
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

func sessionOfRunKey(run string) string { return "session-of/" + run }

// SessionOfRun returns the session in which the plugin saw a recent run, or "".
func (c *Correlator) SessionOfRun(run string) string { return *Peek[string](c, sessionOfRunKey(run)) }

// indexRun lets a claim that names only run find its session, for as long as the session remembers the turn.
func (s *Session) indexRun(run string) {
	if s.source != event.Plugin || s.id == "" {
		return
	}
	if len(s.Turns) >= maxTurns && s.Turns[0].Turn.ID != "" {
		s.c.Delete(sessionOfRunKey(s.Turns[0].Turn.ID))
	}
	if run != "" {
		*Edit[string](s.c, sessionOfRunKey(run)) = s.id
	}
}

// Guard keeps the content out of a claim that names an incognito session, or a run of one.
func (c *Correlator) Guard(e *event.Event) {
	private := func(session string) bool { return session != "" && Peek[life](c, lifeKey(session)).Private }
	if private(e.Session.ID) || e.Turn.ID != "" && private(c.SessionOfRun(e.Turn.ID)) {
		e.Content.Retention = event.Metadata
	}
}

// Attach records a plugin's claim about the run in e.Turn. The claim takes on
// what is known of the run, and the run learns nothing from it.
func (c *Correlator) Attach(stream Stream, e *event.Event) {
	if session := c.SessionOfRun(e.Turn.ID); session != "" {
		s := c.Live(stream, Ref{ID: session})
		for _, t := range slices.Backward(s.Turns) {
			if t.Turn.ID == e.Turn.ID {
				s.emit(e, e.Info.ID, &t.context)
				return
			}
		}
	}
	e.Evidence.Missing.Sender = event.Unknown
	c.Emit(e)
}
