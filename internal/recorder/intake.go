package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/intake"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	intakeDir     = "intake" // in the home; holds the folders that have no other place
	intakeGlance  = 250 * time.Millisecond
	intakeSweep   = time.Minute     // a folder is read this often even if it seems unchanged
	clockGrain    = 2 * time.Second // two changes within this may leave a folder the same time
	setAsideLimit = 100             // files of one producer in an hour; any more are only counted
)

// serveIntake drains each producer's folder until ctx ends. Each has a goroutine
// of its own, with one batch at a time in the queue, so none can starve another.
func (r *Recorder) serveIntake(ctx context.Context) {
	var drains sync.WaitGroup
	defer drains.Wait()
	for _, p := range r.settings.Intake {
		d := &drain{r: r, producer: p}
		drains.Go(func() {
			r.every(ctx, intakeGlance, "draining the intake of "+p.Name, func() error { return d.glance(ctx) })
		})
	}
	const what = "looking for unconfigured intake folders"
	if err := r.reportUnconfigured(); err != nil {
		r.Log.Error(what, "error", err)
	}
	r.every(ctx, intakeSweep, what, r.reportUnconfigured)
}

// A drain empties one producer's folder into the ledger.
type drain struct {
	r        *Recorder
	producer intake.Producer

	read    time.Time // when the last whole pass began
	changed time.Time // the folder's time then
	rest    time.Time // no pass begins before this
}

// intakeState is what is saved of a producer.
type intakeState struct {
	// Taken holds the files of the last batch, which a crash may have left in the
	// folder. It keeps them from being counted twice, or returning after a prune.
	Taken    []event.ID `json:",omitempty"`
	Hour     event.Time `json:",omitzero"`
	SetAside int        `json:",omitzero"` // in that hour
}

// glance costs one system call unless the folder may have changed.
func (d *drain) glance(ctx context.Context) error {
	p, now := d.producer, time.Now()
	if p.Folder == "" {
		p.Folder = d.r.Home.Path(filepath.Join(intakeDir, p.Name))
	}
	p.Folder = filepath.Clean(p.Folder)
	info, err := os.Lstat(p.Folder)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(p.Folder, 0o700); err == nil && d.producer.Folder == "" {
			// Open to any account that it is mounted for. The folder above keeps out all others.
			err = os.Chmod(p.Folder, 0o777|fs.ModeSticky)
		}
		if err == nil {
			info, err = os.Lstat(p.Folder)
		}
	}
	if err != nil {
		return err
	}
	quiet := info.ModTime().Equal(d.changed) && d.read.Sub(d.changed).Abs() > clockGrain
	if quiet && now.Sub(d.read) < intakeSweep {
		return nil
	}
	if err := sleep(ctx, time.Until(d.rest)); err != nil {
		return err
	}
	now = time.Now()
	recorded, err := d.pass(ctx, p)
	if err == nil {
		d.read, d.changed = now, info.ModTime()
	}
	if !recorded { // a folder full of junk gets a twentieth of the time at most
		d.rest = time.Now().Add(min(19*time.Since(now), intakeSweep))
	}
	return err
}

// pass reads the folder once, and reports whether it held anything new.
func (d *drain) pass(ctx context.Context, p intake.Producer) (recorded bool, err error) {
	inbox, err := intake.OpenInbox(p)
	if err != nil {
		return false, err
	}
	defer inbox.Close()
	probe := &event.Event{Command: event.Command{Command: "true"}, GenAI: event.GenAI{Agent: event.Ref{ID: p.Agent}}}
	d.r.redactor.Apply(probe)
	unannounced := inbox.Announce(probe.Content.Retention)

	for batch, err := range inbox.Batches() {
		feed := d.r.NewFeed()
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return recorded, err
		}
		refused := feed.Do(func(c *correlate.Correlator) {
			var n int
			n, err = d.take(c, inbox, batch)
			recorded = recorded || n > 0
		})
		if err := cmp.Or(err, refused, feed.Wait()); err != nil {
			return recorded, err
		}
		if err := inbox.Remove(batch); err != nil {
			return recorded, err
		}
	}
	return recorded, unannounced
}

// take records the items that are new, and returns how many they are. Nothing on record is ever amended.
func (d *drain) take(c *correlate.Correlator, inbox *intake.Inbox, batch []intake.Item) (taken int, err error) {
	ids := make([]event.ID, len(batch))
	for i, item := range batch {
		ids[i] = item.Event.Info.ID
	}
	found, err := d.r.reader.Collect(ledger.Query{IDs: ids})
	if err != nil {
		return 0, err
	}
	known := map[event.ID]*event.Event{}
	for _, e := range found {
		known[e.Info.ID] = e
	}
	key := "intake/" + d.producer.Name
	before := *correlate.Peek[intakeState](c, key)
	state := intakeState{Hour: event.Now() / event.Hour * event.Hour}
	if state.Hour == before.Hour {
		state.SetAside = before.SetAside
	}
	pastLimit := map[string]int64{}
	for _, item := range batch {
		first := known[item.Event.Info.ID]
		if !item.Refused() {
			c.Guard(item.Event)
			if first != nil && first.Content.Retention != event.Erased && !d.r.sameClaim(first, item.Event) {
				item, first = inbox.Conflict(item), nil
			}
		}
		e := item.Event
		if !item.Stays {
			state.Taken = append(state.Taken, e.Info.ID)
		}
		switch full := state.SetAside >= setAsideLimit; {
		case first != nil, slices.Contains(before.Taken, e.Info.ID), item.Stays && full:
			continue
		case item.Refused() && full:
			pastLimit[e.Health.Reason]++
		case item.Refused():
			state.SetAside++
			c.Emit(e)
		default:
			known[e.Info.ID] = e
			c.Emit(e)
		}
		taken++
	}
	for reason, count := range pastLimit {
		c.Emit(d.producer.Gap(reason, count, fmt.Sprintf("%d more intake files were removed, past the limit on what is set aside", count),
			time.Now().String()))
	}
	if taken > 0 {
		*correlate.Edit[intakeState](c, key) = state
	}
	return taken, nil
}

// sameClaim reports whether two envelopes with one id say the same, as far as the content mode lets it be known.
func (r *Recorder) sameClaim(first, second *event.Event) bool {
	a, b := *first, *second
	r.redactor.Apply(&a)
	r.redactor.Apply(&b)
	bothKept := a.Content.Retention != event.Metadata && b.Content.Retention != event.Metadata
	return a.Info.Action == b.Info.Action && a.Info.Outcome == b.Info.Outcome &&
		(!bothKept || a.Content.Hash == b.Content.Hash && a.Content.Bytes == b.Content.Bytes && a.File.Path == b.File.Path)
}

// reportUnconfigured records, once a day, each folder in the home that holds envelopes and has no producer.
// They stay there, to be recorded if it is configured later.
func (r *Recorder) reportUnconfigured() error {
	folders, err := os.ReadDir(r.Home.Path(intakeDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, folder := range folders {
		p := intake.Producer{Name: folder.Name(), Folder: r.Home.Path(filepath.Join(intakeDir, folder.Name()))}
		if folder.IsDir() && !slices.ContainsFunc(r.settings.Intake, func(known intake.Producer) bool {
			return known.Folder == "" && known.Name == p.Name || filepath.Clean(known.Folder) == p.Folder
		}) {
			err = errors.Join(err, r.reportStranger(p))
		}
	}
	return err
}

func (r *Recorder) reportStranger(p intake.Producer) error {
	inbox, err := intake.OpenInbox(p)
	if err != nil {
		return err
	}
	defer inbox.Close()
	waiting, err := inbox.Withdraw()
	if waiting == 0 {
		return err
	}
	day := event.Now() / event.Day * event.Day
	e := p.Gap("unconfigured_producer", waiting, "an intake folder has no [[intake]] setting, so its envelopes are left in it", day.String())
	feed := r.NewFeed()
	refused := feed.Do(func(c *correlate.Correlator) {
		var found []*event.Event
		if found, err = r.reader.Collect(ledger.Query{IDs: []event.ID{e.Info.ID}}); err == nil && len(found) == 0 {
			c.Emit(e)
		}
	})
	return cmp.Or(err, refused, feed.Wait())
}
