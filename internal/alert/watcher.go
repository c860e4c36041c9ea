package alert

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/redact"
	"github.com/clawtrail/clawtrail/internal/report"
)

// newsTime is how long an event is news. One that is imported later is history, and an alert that waits longer is only counted.
const newsTime = event.Day

// Forwarders returns one for each webhook. A new webhook hears of nothing that happened before this call.
func (s *Settings) Forwarders(o *forward.Origin, prices report.Prices) (all []*forward.Forwarder) {
	for i := range s.Webhooks {
		all = append(all, forward.Watch(s.Webhooks[i].Cursor(), o, func(reader *ledger.Reader, state forward.State) (forward.Watcher, error) {
			w := &watcher{config: &s.Webhooks[i], budgets: s.Budgets, prices: prices, origin: o, reader: reader, now: time.Now}
			return w, w.open(state)
		}))
	}
	return all
}

// A watcher serves one webhook.
type watcher struct {
	*forward.Webhook
	config  *Webhook
	budgets []Budget
	prices  report.Prices
	origin  *forward.Origin
	reader  *ledger.Reader
	now     func() time.Time

	gateway  string
	metadata *redact.Redactor
	began    event.Time
	memory
	delivered event.Time
	used      bool       // tokens have been, since the budgets were last summed
	summed    event.Time // when that was
}

// memory is what a watcher saves with its cursor. It names nobody.
type memory struct {
	Window event.Time     `json:"window,omitzero"` // when the current one began
	Sent   map[string]int `json:"sent,omitempty"`  // in it, by severity or for budgets
	Held   map[string]int `json:"held,omitempty"`  // and not yet told of, by severity
	Beat   event.Time     `json:"beat,omitzero"`
	Day    event.Time     `json:"day,omitzero"`    // the start of the one whose budgets are open
	Spent  []string       `json:"spent,omitempty"` // keyed hashes of those that have fired

	Sightings []sighting `json:"sightings,omitempty"` // the latest
}

func (w *watcher) open(state forward.State) error {
	w.began, w.delivered, w.used = state.Began, state.Delivered, true
	w.Sent, w.Held = map[string]int{}, map[string]int{}
	if state.Memory != "" {
		if err := json.Unmarshal([]byte(state.Memory), &w.memory); err != nil {
			return err
		}
	}
	key, err := w.origin.PublicKey()
	if err != nil {
		return err
	}
	w.gateway, w.metadata = key.Name(), redact.New(redact.Settings{Content: event.Metadata}, w.origin.HashKey)
	query := ""
	if w.config.Format == "discord" {
		query = "wait=true" // or else it reports no failure to save the message
	}
	w.Webhook, err = w.config.Open(w.origin, query)
	return err
}

func (w *watcher) Remember(state *forward.State) {
	text, _ := json.Marshal(&w.memory, json.Deterministic(true)) // plain values, all our own
	state.Memory, state.Delivered = string(text), w.delivered
}

func (w *watcher) Encode(b []byte, item *forward.Item) ([]byte, error) {
	e := item.Event
	w.used = w.used || e.Info.Action == event.TokenUsage
	if !w.wants(item) {
		return b, nil
	}
	content := ""
	if w.config.Content == event.Redacted {
		content = contentOf(e)
	} else {
		w.metadata.Apply(e) // a model can put any text in a tool's name
	}
	a := describe(e)
	a.Content = content
	body, err := w.encode(a)
	return append(b, body...), err
}

func (w *watcher) wants(item *forward.Item) bool {
	e := item.Event
	kind := kindOf[e.Info.Action]
	switch {
	case kind == "", !w.config.takes(kind), e.Severity.Rank() < w.config.Severity.Rank():
		return false
	case len(item.Amends) > 0, e.Time < w.began:
		return false
	case e.Health != nil && e.Health.Place == w.config.Cursor(): // that it refused an alert
		return false
	}
	return e.Evidence.Sources != event.Poll || item.Recorded-e.Time < newsTime
}

func (w *watcher) encode(a *Alert) ([]byte, error) {
	a.Gateway, a.Host = w.gateway, w.origin.Endpoint.Hostname
	return encode(w.config.Format, a)
}

// Send limits each severity apart, so that a flood of small things cannot hide a grave one.
func (w *watcher) Send(ctx context.Context, batch []forward.Message) ([]forward.Rejection, error) {
	for _, m := range batch {
		if err := w.endWindow(ctx); err != nil {
			return nil, err
		}
		seen := w.sightingOf(m.Event)
		if seen != nil && w.takeTwin(seen) {
			continue
		}
		class, now := string(event.Severities[m.Event.Severity.Rank()]), event.At(w.now())
		if !w.hasRoom(class) || now-m.Recorded > newsTime {
			w.count(w.Held, class)
		} else if err := w.post(ctx, m.Data); err != nil {
			return nil, err
		} else {
			w.count(w.Sent, class)
		}
		if seen != nil {
			w.Sightings = append(w.Sightings[max(0, len(w.Sightings)-maxSightings+1):], *seen)
		}
	}
	return nil, nil
}

// hash stands for parts in the watcher's memory.
func (w *watcher) hash(parts ...any) string {
	mac := hmac.New(sha256.New, w.origin.HashKey)
	fmt.Fprintln(mac, parts...)
	return hex.EncodeToString(mac.Sum(nil)[:8])
}

func (w *watcher) hasRoom(class string) bool { return w.Sent[class] < w.config.Limit }

// count opens a window, unless one is open.
func (w *watcher) count(in map[string]int, class string) {
	if in[class]++; w.Window == 0 {
		w.Window = event.At(w.now())
	}
}

func (w *watcher) post(ctx context.Context, body []byte) error {
	err := w.Post(ctx, body)
	if err == nil {
		w.delivered = event.At(w.now())
	}
	return err
}

// tell sends an alert that stands for no event.
func (w *watcher) tell(ctx context.Context, a *Alert) error {
	a.Time = event.At(w.now())
	body, err := w.encode(a)
	if err != nil {
		return err
	}
	err = w.post(ctx, body)
	if answer, ok := errors.AsType[*forward.ServiceError](err); ok && answer.Refused {
		return errors.New(answer.Status) // no record is to blame, so it is tried again
	}
	return err
}

// elapsed also holds for a time ahead of the clock, which has been set back.
func (w *watcher) elapsed(since event.Time, span time.Duration) bool {
	passed := w.now().Sub(since.Std())
	return passed >= span || passed < 0
}

// endWindow says how many alerts a window that is over has held back.
func (w *watcher) endWindow(ctx context.Context) error {
	if w.Window == 0 || !w.elapsed(w.Window, w.config.Window.Duration) {
		return nil
	}
	a := &Alert{ID: event.NewID(w.Window, kindHeld), Kind: kindHeld, Held: maps.Clone(w.Held)}
	var total int64
	var counts []string
	for _, severity := range event.Severities {
		if n := w.Held[string(severity)]; n > 0 {
			total, a.Severity, counts = total+int64(n), severity, slices.Insert(counts, 0, fmt.Sprintf("%d %s", n, severity))
		}
	}
	if total > 0 {
		a.Title = report.Count(total, "alert") + " held back: " + strings.Join(counts, ", ")
		if err := w.tell(ctx, a); err != nil {
			return err
		}
	}
	w.Window = 0
	clear(w.Sent)
	clear(w.Held)
	return nil
}

func (w *watcher) Tick(ctx context.Context) error {
	if err := w.beat(ctx); err != nil {
		return err
	}
	if err := w.endWindow(ctx); err != nil {
		return err
	}
	return w.checkBudgets(ctx)
}

func (w *watcher) beat(ctx context.Context) error {
	if every := w.config.Heartbeat.Duration; every == 0 || !w.elapsed(w.Beat, every) {
		return nil
	}
	now := event.At(w.now())
	signed, err := w.reader.Checkpoint()
	if err == nil {
		err = w.tell(ctx, &Alert{ID: event.NewID(now, kindHeartbeat), Kind: kindHeartbeat, Severity: event.SeverityInfo,
			Title: "The recorder is running", Checkpoint: string(signed)})
	}
	if err == nil {
		w.Beat = now
	}
	return err
}
