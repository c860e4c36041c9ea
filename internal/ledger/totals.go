package ledger

import (
	"cmp"
	"math"
	"math/bits"
	"strings"
	"sync"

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
func (t *Totals) Add(other *Totals) { t.addTimes(other, 1) }

func (t *Totals) addTimes(other *Totals, times int64) {
	from := other.fields()
	for i, n := range t.fields() {
		*n += times * *from[i]
	}
}

// A cell is one row of the totals table.
type cell struct{ scope, quarter int64 }

// tally adds r to its cell, or with a sign of -1 takes it away.
func tally(cells map[cell]*Totals, r *row, sign int64) { totalsAt(cells, r).count(r, sign) }

func totalsAt(cells map[cell]*Totals, r *row) *Totals {
	at := cell{r[colScope], r[colTime] / quarter}
	t := cells[at]
	if t == nil {
		t = new(Totals)
		cells[at] = t
	}
	return t
}

func (t *Totals) count(r *row, sign int64) {
	t.Events, t.CostNanoUSD = t.Events+sign, t.CostNanoUSD+sign*r[colCost]
	t.Input, t.Output = t.Input+sign*r[colInput], t.Output+sign*r[colOutput]
	t.CacheRead, t.CacheWrite = t.CacheRead+sign*r[colCacheRead], t.CacheWrite+sign*r[colCacheWrite]
	if traits := uint64(r.traits()) % (isStored << 1); traits != 0 {
		for fields := t.fields(); traits != 0; traits &= traits - 1 {
			*fields[1+bits.TrailingZeros64(traits)] += sign
		}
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
// the sums to add in no particular order, one at a time. add must not use r.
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
		var where filter
		where.add(`quarter >= ? AND quarter < ?`, from, to)
		where.addScopes(`scope`, inScope)
		// For sources that saw most events, it is less work to take away the rest.
		unseen := map[cell]Totals{}
		if q.Sources != 0 {
			if most, err := r.sawMost(q.Sources, where); err != nil || !most {
				return cmp.Or(err, r.tallyRows(q, emit))
			}
			rest := q
			rest.Sources, rest.unseen = 0, q.Sources
			if err := r.tallyRows(rest, func(at cell, t Totals) { unseen[at] = t }); err != nil {
				return err
			}
		}
		// Whole quarters come from the totals table, and the two ends from the rows.
		for _, end := range [][2]event.Time{{q.Since, event.Time(from * quarter)}, {event.Time(to * quarter), q.Until}} {
			if q.Since, q.Until = end[0], end[1]; q.Until != 0 && q.Since < q.Until {
				if err := r.tallyRows(q, emit); err != nil {
					return err
				}
			}
		}
		return r.conn.eachOnce(selectTotals+where.sql(), func(s *sqlite.Stmt) error {
			at, t := scanTotals(s)
			if rest, some := unseen[at]; some {
				t.addTimes(&rest, -1)
			}
			emit(at, t)
			return nil
		}, where.args...)
	})
}

// sawMost reports whether one of sources saw most of the actions in some totals.
func (r *Reader) sawMost(sources event.Source, where filter) (most bool, err error) {
	err = r.conn.eachOnce(`SELECT sum(actions), sum(live), sum(stored) FROM totals `+where.sql(), func(s *sqlite.Stmt) error {
		half := s.ColumnInt64(0) / 2
		most = sources&event.Plugin != 0 && s.ColumnInt64(1) > half || sources&event.Poll != 0 && s.ColumnInt64(2) > half
		return nil
	}, where.args...)
	return most, err
}

// A quarterly meets rows in order of time, and so holds the cells of one quarter only.
type quarterly struct {
	cells   map[cell]*Totals
	current int64
	scope   int64   // of the last row, which the next is likely to share
	last    *Totals // its cell
	emit    func(map[cell]*Totals)
}

func newQuarterly(emit func(map[cell]*Totals)) *quarterly {
	return &quarterly{cells: map[cell]*Totals{}, emit: emit}
}

func (t *quarterly) add(r *row) {
	if at := r[colTime] / quarter; at != t.current {
		t.flush()
		t.current = at
	}
	if t.last == nil || r[colScope] != t.scope {
		t.scope, t.last = r[colScope], totalsAt(t.cells, r)
	}
	t.last.count(r, 1)
}

func (t *quarterly) flush() {
	t.emit(t.cells)
	clear(t.cells)
	t.last = nil
}

func (r *Reader) tallyRows(q Query, emit func(cell, Totals)) error {
	var emitting sync.Mutex
	emitAll := func(cells map[cell]*Totals) {
		emitting.Lock()
		defer emitting.Unlock()
		for at, t := range cells {
			emit(at, *t)
		}
	}
	if q.Search != "" {
		sums := newQuarterly(emitAll)
		defer sums.flush()
		return r.eachFound(q, sums.add)
	}
	return r.inParts(q, func(c conn, where filter) error {
		sums := newQuarterly(emitAll)
		defer sums.flush()
		return c.eachOnce(`SELECT `+tallyColumns+` FROM events `+where.sql()+` ORDER BY time`, func(s *sqlite.Stmt) error {
			var next row
			next.scanTally(s)
			sums.add(&next)
			return nil
		}, where.args...)
	})
}

// eachFound hands use the rows that match q, search included, in order of time.
func (r *Reader) eachFound(q Query, use func(*row)) error {
	return r.eachPage(q, true, func(rows []row) error {
		for i := range rows {
			use(&rows[i])
		}
		return nil
	}, nil)
}

// Troubled returns the starts of the quarters of an hour that have a gap or a drift, from that of since on.
func (r *Reader) Troubled(since event.Time) (quarters []event.Time, err error) {
	err = r.conn.each(`SELECT DISTINCT quarter FROM totals WHERE troubles > 0 AND quarter >= ?`, func(s *sqlite.Stmt) error {
		quarters = append(quarters, event.Time(s.ColumnInt64(0)*quarter))
		return nil
	}, int64(since)/quarter)
	return quarters, err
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
