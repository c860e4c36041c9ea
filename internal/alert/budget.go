package alert

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

// sumTime is the least time between two sums of the day's usage.
const sumTime = 5 * time.Second

// Spent is a budget that has been used up.
type Spent struct {
	Day        string         `json:"day"`
	By         string         `json:"by"`
	ID         string         `json:"id"`
	Tokens     int64          `json:"tokens"`
	Cost       report.Dollars `json:"estimated_cost_usd,omitzero"`
	TokenLimit int64          `json:"limit_tokens,omitzero"`
	CostLimit  float64        `json:"limit_usd,omitzero"`
}

func midnight(t time.Time) time.Time {
	year, month, day := t.Date()
	return time.Date(year, month, day, 0, 0, 0, 0, t.Location())
}

// checkBudgets sums the open day. One that has ended gets a last look, for its last seconds.
func (w *watcher) checkBudgets(ctx context.Context) error {
	if len(w.budgets) == 0 || !w.config.takes(kindBudget) {
		return nil
	}
	now := w.now()
	today := event.At(midnight(now))
	if w.Day != today {
		if yesterday := midnight(now.AddDate(0, 0, -1)); w.Day == event.At(yesterday) {
			if err := w.checkDay(ctx, yesterday); err != nil {
				return err
			}
		}
		w.Day, w.Spent, w.used = today, nil, true
	}
	if !w.used || !w.elapsed(w.summed, sumTime) || !w.hasRoom(kindBudget) {
		return nil
	}
	w.used, w.summed = false, event.At(now)
	return w.checkDay(ctx, midnight(now))
}

func (w *watcher) checkDay(ctx context.Context, day time.Time) error {
	view := &report.View{Source: w.reader, Prices: w.prices, Now: day}
	q := ledger.Query{Since: event.At(day), Until: event.At(day.AddDate(0, 0, 1))}
	for _, b := range w.budgets {
		groups, _, err := view.UsageBy(q, []string{b.By})
		active := groups
		if err == nil && w.began > q.Since { // what was spent before the webhook was there is no news by itself
			active, _, err = view.UsageBy(ledger.Query{Since: w.began, Until: q.Until}, []string{b.By})
		}
		if err != nil {
			return err
		}
		for _, g := range groups {
			spent := b.spent(g, day, len(w.prices) > 0)
			if spent == nil || !slices.ContainsFunc(active, func(other *report.Group) bool { return other.Values[0] == spent.ID }) {
				continue
			}
			if err := w.tellSpent(ctx, spent, g.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// spent returns nil unless b applies to g and g has used it up.
func (b *Budget) spent(g *report.Group, day time.Time, repriced bool) *Spent {
	s := &Spent{day.Format(time.DateOnly), b.By, g.Values[0], g.Tokens, g.Estimate, b.Tokens, b.USD}
	if repriced {
		s.Cost = g.Repriced
	}
	nobody := s.ID == "" || b.By == "sender" && strings.HasPrefix(s.ID, "(")
	if nobody || !strings.EqualFold(cmp.Or(b.ID, s.ID), s.ID) {
		return nil
	}
	if b.Tokens > 0 && s.Tokens >= b.Tokens || b.USD > 0 && float64(s.Cost)/1e9 >= b.USD {
		return s
	}
	return nil
}

// tellSpent sends s once. Past the rate limit it waits for the next window.
func (w *watcher) tellSpent(ctx context.Context, s *Spent, name string) error {
	key := w.hash(s.Day, s.By, s.TokenLimit, s.CostLimit, s.ID)
	if slices.Contains(w.Spent, key) {
		return nil
	} else if !w.hasRoom(kindBudget) {
		w.used = true
		return nil
	}
	a := &Alert{ID: event.NewID(w.Day, key), Kind: kindBudget, Severity: event.SeverityMedium, Budget: s,
		Title:  fmt.Sprintf("The daily budget of %s %s is spent", s.By, s.ID),
		Reason: fmt.Sprintf("%s tokens on %s, of %s", humanize.Comma(s.Tokens), s.Day, humanize.Comma(s.TokenLimit))}
	if s.TokenLimit == 0 || s.Tokens < s.TokenLimit {
		a.Reason = fmt.Sprintf("an estimated $%.2f on %s, of $%.2f", float64(s.Cost)/1e9, s.Day, s.CostLimit)
	}
	if channel, id, _ := strings.Cut(s.ID, ":"); s.By == "sender" && id != "" {
		a.Sender = event.Sender{ID: id, Channel: channel, Name: name}
	}
	if err := w.tell(ctx, a); err != nil {
		return err
	}
	w.count(w.Sent, kindBudget)
	w.Spent = append(w.Spent, key)
	return nil
}
