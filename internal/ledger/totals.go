package ledger

import (
	"math"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// quarter is the grain of the totals table. Every time zone's day starts on one.
const quarter = int64(15 * event.Minute)

// Totals sums a set of events.
type Totals struct {
	Events, Prompts, Commands, Failures int64

	Calls       int64 // model calls
	Unmetered   int64 // model calls that reported no usage
	Unpriced    int64 // usage events with tokens and no cost estimate
	Remainders  int64 // usage events derived from a run's total
	Compactions int64 // each made model calls that nothing reports
	Findings    int64

	Troubles     int64 // gaps and drifts
	Actions      int64 // prompts, model calls and tool results
	Unanswered   int64 // results that no source had
	Live, Stored int64 // the other actions that the plugin saw, and that the stores held

	Input, Output, CacheRead, CacheWrite int64
	CostNanoUSD                          int64 // OpenClaw's estimate
}

const totalColumns = `events, prompts, commands, failures, calls, unmetered, unpriced, remainders, compactions,
	findings, troubles, actions, unanswered, live, stored, input, output, cache_read, cache_write, cost`

const totalWidth = 20

// fields lists the count of events, then one count for each trait, then the sums of the row's last columns.
func (t *Totals) fields() [totalWidth]*int64 {
	return [...]*int64{&t.Events, &t.Prompts, &t.Commands, &t.Failures, &t.Calls, &t.Unmetered, &t.Unpriced, &t.Remainders,
		&t.Compactions, &t.Findings, &t.Troubles, &t.Actions, &t.Unanswered, &t.Live, &t.Stored,
		&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite, &t.CostNanoUSD}
}

var addToTotals = func() string {
	var sums []string
	for column := range strings.FieldsSeq(strings.ReplaceAll(totalColumns, ",", "")) {
		sums = append(sums, column+" = "+column+" + excluded."+column)
	}
	return `INSERT INTO totals VALUES (` + placeholders(2+totalWidth) + `) ON CONFLICT DO UPDATE SET ` + strings.Join(sums, ", ")
}()

// Add adds other to t.
func (t *Totals) Add(other *Totals) {
	from := other.fields()
	for i, n := range t.fields() {
		*n += *from[i]
	}
}

// A cell is one row of the totals table.
type cell struct{ scope, quarter int64 }

// tally adds r to its cell, or with a sign of -1 takes it away.
func tally(cells map[cell]*Totals, r *row, sign int64) {
	at := cell{r[colScope], r[colTime] / quarter}
	t := cells[at]
	if t == nil {
		t = new(Totals)
		cells[at] = t
	}
	const firstSum = totalWidth - (rowWidth - colInput)
	fields, traits := t.fields(), r.traits()
	*fields[0] += sign
	for i, n := range fields[1:firstSum] {
		*n += sign * (traits >> i & 1)
	}
	for i, n := range fields[firstSum:] {
		*n += sign * r[colInput+i]
	}
}

const selectTotals = `SELECT scope, quarter, ` + totalColumns + ` FROM totals `

func scanTotals(s *sqlite.Stmt) (at cell, t Totals) {
	for i, n := range t.fields() {
		*n = s.ColumnInt64(i + 2)
	}
	return cell{s.ColumnInt64(0), s.ColumnInt64(1)}, t
}

// Slice holds totals of the events of one scope in one quarter of an hour.
type Slice struct {
	Scope *Scope // the same pointer for each slice of that scope
	Start event.Time
	Totals
}

// SliceOf returns the totals of e alone.
func SliceOf(e *event.Event) Slice {
	l, sum := listingOf(e), new(Totals)
	at := cell{quarter: int64(e.Time) / quarter}
	tally(map[cell]*Totals{at: sum}, &l.row, 1)
	return Slice{&l.scope, event.Time(at.quarter * quarter), *sum}
}

// Totals sums the events that match q, whatever its order and limit, and hands
// the sums to add in no particular order.
func (r *Reader) Totals(q Query, add func(*Slice)) error {
	q.Limit, q.After = 0, Cursor{}
	return r.conn.snapshot(func() error {
		inScope := q.scopeFilter()
		if q.Until != 0 && q.Until-q.Since <= event.Day { // a short time has few of the scopes
			inScope.add(`id IN (SELECT scope FROM events WHERE time >= ? AND time < ?)`, int64(q.Since), int64(q.Until))
		}
		scopes, err := r.conn.scopes(inScope)
		if err != nil {
			return err
		}
		var slice Slice
		emit := func(at cell, t Totals) {
			if scope := scopes[at.scope]; scope != nil && t.Events != 0 {
				slice = Slice{scope, event.Time(at.quarter * quarter), t}
				add(&slice)
			}
		}
		from, to := (int64(q.Since)+quarter-1)/quarter, int64(math.MaxInt64)
		if q.Until != 0 {
			to = int64(q.Until) / quarter
		}
		if q.filtersRows() || from >= to {
			return r.tallyRows(q, emit)
		}
		// Whole quarters come from the totals table, and the two ends from the rows.
		for _, end := range [][2]event.Time{{q.Since, event.Time(from * quarter)}, {event.Time(to * quarter), q.Until}} {
			if q.Since, q.Until = end[0], end[1]; q.Until != 0 && q.Since < q.Until {
				if err := r.tallyRows(q, emit); err != nil {
					return err
				}
			}
		}
		var where filter
		where.add(`quarter >= ? AND quarter < ?`, from, to)
		where.addScopes(`scope`, inScope)
		return r.conn.eachOnce(selectTotals+where.sql(), func(s *sqlite.Stmt) error { emit(scanTotals(s)); return nil }, where.args...)
	})
}

// tallyRows meets the rows in order of time, and so holds the cells of one quarter only.
func (r *Reader) tallyRows(q Query, emit func(cell, Totals)) error {
	cells, current := map[cell]*Totals{}, int64(0)
	flush := func() {
		for at, t := range cells {
			emit(at, *t)
		}
		clear(cells)
	}
	defer flush()
	count := func(next *row) {
		if at := next[colTime] / quarter; at != current {
			flush()
			current = at
		}
		tally(cells, next, 1)
	}
	if q.Search != "" {
		return r.eachPage(q, true, func(rows []row) error {
			for i := range rows {
				count(&rows[i])
			}
			return nil
		}, nil)
	}
	where, err := r.rowFilter(&q)
	if err != nil {
		return err
	}
	return r.conn.eachOnce(`SELECT `+tallyColumns+` FROM events `+where.sql()+` ORDER BY time`, func(s *sqlite.Stmt) error {
		var next row
		next.scanTally(s)
		count(&next)
		return nil
	}, where.args...)
}

// tallyColumns are those that tally needs.
const tallyColumns = `time, scope, traits, sources, input, output, cache_read, cache_write, cost`

func (r *row) scanTally(s *sqlite.Stmt) {
	r[colTime], r[colScope], r[colTraits] = s.ColumnInt64(0), s.ColumnInt64(1), s.ColumnInt64(2)
	r[colSources] = s.ColumnInt64(3)
	for column := colInput; column < rowWidth && r[colTraits]&(isModelCall|isRemainder) != 0; column++ {
		r[column] = s.ColumnInt64(4 + column - colInput)
	}
}

func (c conn) scopes(where filter) (map[int64]*Scope, error) {
	scopes := map[int64]*Scope{}
	return scopes, c.eachOnce(`SELECT id, `+scopeColumns+` FROM scopes `+where.sql(),
		func(s *sqlite.Stmt) error { scopes[s.ColumnInt64(0)] = scanScope(s); return nil }, where.args...)
}
