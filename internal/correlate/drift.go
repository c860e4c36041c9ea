package correlate

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

// maxWatchedRuns bounds the work of one look for drift, which takes the latest runs.
const maxWatchedRuns = 100

// Watch is a time in which the plugin was listening and lost nothing, and which the stores have been read past.
type Watch struct {
	Profile      *event.Profile
	Since, Until event.Time
	Checked      event.Time // the runs that ended up to here have been looked at
}

// Drift counts a promised signal, over runs of which at least one went wholly without it.
type Drift struct {
	Signal         event.Signal
	Seen, Expected int64
	Since, Until   event.Time // of the runs without it
}

// Drifts compares what the plugin reported of the runs that succeeded within w
// with what is known of them. It also returns when the last of them ended.
func (w Watch) Drifts(history History) (drifts []Drift, last event.Time, err error) {
	from := max(w.Since, w.Checked+1)
	if from > w.Until {
		return nil, 0, nil
	}
	ends, err := history.Find(Filter{Action: event.TurnCompleted, Since: from, Until: w.Until, Limit: maxWatchedRuns})
	if err != nil {
		return nil, 0, err
	}
	sums := map[event.Signal]Drift{}
	for _, end := range ends {
		if last = max(last, end.Time); end.Info.Outcome != event.Succeeded || end.Turn.ID == "" {
			continue // a run that is cut short owes nothing
		}
		run, err := history.Find(Filter{Run: end.Turn.ID, Since: w.Since, Until: end.Time + storeDelay})
		if err != nil {
			return nil, 0, err
		}
		for signal, counts := range w.count(run) {
			sum := sums[signal]
			if sum.Seen, sum.Expected = sum.Seen+counts.Seen, sum.Expected+counts.Expected; counts.Seen == 0 {
				sum.Signal, sum.Since, sum.Until = signal, run[len(run)-1].Time, max(sum.Until, end.Time)
			}
			sums[signal] = sum
		}
	}
	for _, signal := range event.Signals {
		if sums[signal].Signal != "" {
			drifts = append(drifts, sums[signal])
		}
	}
	return drifts, last, nil
}

// count returns how often each promised signal was due in a run, and how often it came.
func (w Watch) count(run []*event.Event) map[event.Signal]Drift {
	if !slices.ContainsFunc(run, func(e *event.Event) bool { return e.Info.Action == event.TurnStarted }) {
		return nil // it began before the watch
	}
	backend, heard, counts := "", false, map[event.Signal]Drift{}
	for _, e := range run {
		backend, heard = cmp.Or(backend, e.Turn.Backend), heard || e.Evidence.Sources&event.Plugin != 0
	}
	if !heard {
		return map[event.Signal]Drift{event.SignalRun: {Expected: 1}} // one fault, not one for each signal
	}
	promises := w.Profile.Backends[cmp.Or(backend, event.BackendEmbedded)]
	for _, e := range run {
		if signal := signalOf(e); promises[signal].Promised() {
			sum := counts[signal]
			if sum.Expected++; e.Evidence.Sources&event.Plugin != 0 && e.Evidence.Missing.Outcome != event.ExpectedButMissing {
				sum.Seen++
			}
			counts[signal] = sum
		}
	}
	return counts
}

// signalOf returns the signal that should have brought e, if any.
func signalOf(e *event.Event) event.Signal {
	switch action, recovery := e.Info.Action, e.Evidence.Recovery; {
	case recovery == event.RecoveryAudit, recovery == event.RecoveryRemainder, recovery == event.RecoveryForkCopy:
		return ""
	case action == event.TurnCompleted:
		return event.SignalRun
	case action == event.PromptSubmitted:
		return event.SignalPrompt
	case action == event.TokenUsage:
		return event.SignalReply
	case action == event.ToolInvoked:
		return event.SignalToolCall
	case action.IsResult() && e.Info.Outcome != event.Cancelled: // a call that is skipped fires no hook
		return event.SignalToolResult
	default:
		return ""
	}
}
