package recorder

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/otlp"
)

const (
	arrivalsPrefix = "otlp/arrivals/"
	otlpGlance     = 2 * time.Second // at the tokens, and at a port that was in use
)

// otlpService is the recorder's side of OTLP.
type otlpService struct {
	mu       sync.Mutex
	receiver *otlp.Receiver // nil unless serving

	covered     atomic.Bool // the plugin or the stores record the local gateway
	withdrawing sync.Mutex
}

// Arrivals says what one gateway has sent of one signal. Whatever it sent again is counted again.
type Arrivals struct {
	Gateway  string     `json:"gateway"`
	Signal   string     `json:"signal"`
	Requests int64      `json:"requests"`
	Last     event.Time `json:"last"`
	otlp.Counts
	Problem   string     `json:"problem,omitzero"` // the latest
	ProblemAt event.Time `json:"problem_at,omitzero"`
}

// startOTLP returns the service that receives exports until ctx ends, whenever a gateway has a token. No failure of it stops the recorder.
func (r *Recorder) startOTLP(ctx context.Context) (service func()) {
	s := &r.otlp
	s.receiver = otlp.NewReceiver(r.recordExport)
	admit := func() error { _, err := r.admitOTLP(); return err }
	_ = admit() // a failure that lasts is logged below
	return func() {
		r.every(ctx, otlpGlance, "receiving OpenTelemetry", admit)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.receiver.Close()
		s.receiver = nil
	}
}

// admitOTLP puts the tokens in force as they now are.
func (r *Recorder) admitOTLP() (live OTLPLive, err error) {
	s := &r.otlp
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.receiver == nil {
		return live, errors.New("the recorder is stopping")
	}
	access, err := otlp.FolderOf(string(r.Home)).Access(r.settings.OTLP)
	if err == nil {
		err = s.receiver.Admit(access)
	}
	if live.Strangers = s.receiver.Strangers(); s.receiver.Listening() {
		live.Address = access.Listen
	}
	return live, err
}

func (r *Recorder) recordExport(x *otlp.Export) error {
	feed := r.NewFeed()
	var unread error
	proved, onlyCounted := false, false
	refused := feed.Do(func(c *correlate.Correlator) {
		if proved, unread = r.echoKnown(c, x); unread != nil {
			return
		}
		for _, e := range x.Events {
			c.Emit(e)
		}
		a := correlate.Edit[Arrivals](c, arrivalsPrefix+x.Gateway+"/"+x.Signal)
		onlyCounted = a.Requests > 0 && len(x.Events) == 0 && x.Problem == ""
		a.Gateway, a.Signal, a.Requests, a.Last = x.Gateway, x.Signal, a.Requests+1, event.Now()
		a.Recorded, a.Filtered, a.Rejected = a.Recorded+x.Recorded, a.Filtered+x.Filtered, a.Rejected+x.Rejected
		if x.Problem != "" {
			a.Problem, a.ProblemAt = x.Problem, a.Last
		}
	})
	if onlyCounted {
		return refused // a count goes with the next commit, and is not worth a sync of its own
	}
	if err := errors.Join(unread, refused, feed.Wait()); err != nil || !proved {
		return err
	}
	return r.withdrawStandIns()
}

// OTLPLive is what only a running recorder knows.
type OTLPLive struct {
	Address   string // at which it listens, if it does
	Error     string
	Strangers int64 // requests without a valid token, since it started
}

type otlpJob struct{}

var _ Job[OTLPLive] = otlpJob{}

func (otlpJob) Name() string { return "otlp" }

func (otlpJob) Run(_ context.Context, r *Recorder, report func(OTLPLive)) error {
	live, err := r.admitOTLP()
	if err != nil {
		live.Error = err.Error()
	}
	report(live)
	return nil
}

// AskOTLP has the running recorder take up the tokens at once. It returns nil if there is none.
func AskOTLP(ctx context.Context, dir home.Dir) (live *OTLPLive, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if err = askFor(ctx, dir, otlpJob{}, func(l OTLPLive) { live = &l }); errors.Is(err, errNobody) {
		return nil, nil
	}
	return live, err
}

// ReadArrivals returns what has been sent over OTLP, by gateway and signal.
func ReadArrivals(dir home.Dir) (all []Arrivals, err error) {
	reader, err := ledger.OpenRecords(string(dir))
	if errors.Is(err, ledger.ErrNoLedger) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer reader.Close()
	saved, err := reader.States(arrivalsPrefix)
	for _, key := range slices.Sorted(maps.Keys(saved)) {
		var a Arrivals
		err = errors.Join(err, json.Unmarshal(saved[key], &a))
		all = append(all, a)
	}
	return all, err
}
