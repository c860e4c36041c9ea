package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	openSearch = "opensearch"
	// What goes again after a crash does a fleet no harm, and each save of the cursor leaves the cluster idle.
	fleetSaveSoonest = 3 * time.Second
)

var indexPrefix = regexp.MustCompile(`^([a-z0-9][a-z0-9_-]*)?$`)

// Fleet says where --fleet reads. Its settings are as for a sink.
type Fleet struct {
	URL            string   `toml:"url"`
	OtherURLs      []string `toml:"other_urls"`
	Index          string   `toml:"index"`
	User           string   `toml:"user"`
	TokenEnv       string   `toml:"token_env"`
	TokenFile      string   `toml:"token_file"`
	AllowPlaintext bool     `toml:"allow_plaintext"`
	CAFile         string   `toml:"ca_file"`
	CertFile       string   `toml:"cert_file"`
	KeyFile        string   `toml:"key_file"`
}

func (f *Fleet) config() (*Config, error) {
	c := &Config{
		Type: openSearch, URL: f.URL, OtherURLs: f.OtherURLs, Index: f.Index, User: f.User, TokenEnv: f.TokenEnv, TokenFile: f.TokenFile,
		AllowPlaintext: f.AllowPlaintext, CAFile: f.CAFile, CertFile: f.CertFile, KeyFile: f.KeyFile,
	}
	if err := c.complete(); err != nil {
		return nil, fmt.Errorf("fleet: %w", err)
	}
	return c, nil
}

// ErrNoFleet says that the settings name no cluster to read.
var ErrNoFleet = errors.New("no fleet is set: give [fleet] a url")

// OpenFleet connects to the fleet of completed settings in the home dir: that of [fleet], or else of the one opensearch sink.
func (s *Destinations) OpenFleet(dir string) (cluster *fleet.Cluster, err error) {
	var c *Config
	switch sinks := slices.DeleteFunc(slices.Clone(s.Sinks), func(c Config) bool { return c.Type != openSearch }); {
	case s.Fleet != nil:
		c, err = s.Fleet.config()
	case len(sinks) == 1:
		c = &sinks[0]
	default:
		err = ErrNoFleet
	}
	if err != nil {
		return nil, err
	}
	cluster, _, err = connect(c, &Origin{Dir: dir})
	return cluster, err
}

// checkCluster holds each of the other nodes to the rules for the first.
func (c *Config) checkCluster(k *kind) error {
	if !indexPrefix.MatchString(c.Index) {
		return fmt.Errorf("index may hold only small letters, digits, _ and -, unlike %q", c.Index)
	}
	c.nodes = []*url.URL{c.address}
	for _, address := range c.OtherURLs {
		other := *c
		other.URL = address
		if err := other.checkRemote(k); err != nil {
			return fmt.Errorf("other_urls: %w", err)
		}
		c.nodes = append(c.nodes, other.address)
	}
	return nil
}

func connect(c *Config, o *Origin) (*fleet.Cluster, *service, error) {
	s, err := newService(c, o)
	if err != nil {
		return nil, nil, err
	}
	s.authorize(c)
	cluster, err := fleet.Connect(fleet.Connection{Nodes: c.nodes, Prefix: c.Index, Header: s.header, Transport: s, Explain: s.explain})
	return cluster, s, err
}

// RoundTrip lends the service's client, with its limits, to OpenSearch's.
func (s *service) RoundTrip(req *http.Request) (*http.Response, error) { return s.client.Do(req) }

// CloseIdleConnections is called as OpenSearch's client closes.
func (s *service) CloseIdleConnections() { s.client.CloseIdleConnections() }

// explain blames a batch only for its size, since OpenSearch answers for each event by itself.
func (s *service) explain(err error) error {
	said, answered := errors.AsType[*fleet.AnswerError](err)
	if !answered {
		return s.hide(err)
	}
	failure := s.failure(answer{status: said.Status, header: said.Header}, err.Error())
	failure.Refused = failure.Refused && failure.TooLarge
	return failure
}

// A fleetSink keeps one copy of each event in OpenSearch, where other sinks append.
type fleetSink struct {
	*service
	cluster *fleet.Cluster
	writer  *fleet.Writer
	dir     string
}

func openFleet(c *Config, o *Origin) (Sink, error) {
	reader, err := ledger.Open(o.Dir)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	key, keyErr := o.PublicKey()
	epochs, err := reader.Epochs()
	if err = cmp.Or(keyErr, err); err != nil {
		return nil, err
	}
	cluster, s, err := connect(c, o)
	if err != nil {
		return nil, err
	}
	gateway := event.Gateway{ID: key.Name(), Name: cmp.Or(c.Gateway, o.Endpoint.Hostname, key.Name())}
	return &fleetSink{s, cluster, cluster.Writer(gateway, c.Content == event.Redacted, epochs), o.Dir}, nil
}

func (s *fleetSink) Encode(b []byte, item *Item) ([]byte, error) {
	if c := item.Checkpoint; c != nil {
		return s.writer.AppendCheckpoint(b, item.Event, c.Size, c.Note)
	}
	return s.writer.AppendEvent(b, item.Event, item.standing, max(item.Sequence, item.confirmedBy))
}

func pack(batch []Message) *fleet.Bulk {
	encodings := make([][]byte, len(batch))
	for i, m := range batch {
		encodings[i] = m.Data
	}
	return fleet.Pack(encodings)
}

// prepare compresses a fleet's batch while the cluster is busy with the one before it.
func (f *Forwarder) prepare(batch []Message) {
	if f.config.Type == openSearch && len(batch) > 1 {
		batch[0].bulk = pack(batch)
	}
}

func (s *fleetSink) Send(ctx context.Context, batch []Message) (rejections []Rejection, err error) {
	for _, m := range batch {
		if m.confirmedBy == 0 {
			s.writer.Heed(&m.Header)
		}
	}
	bulk := batch[0].bulk
	if batch[0].bulk = nil; bulk == nil { // a half of a batch needs its own
		bulk = pack(batch)
	}
	refused, err := s.writer.Send(ctx, bulk)
	for _, i := range slices.Sorted(maps.Keys(refused)) {
		cause := &ServiceError{Status: s.scrub(refused[i].Type), Said: s.scrub(refused[i].Reason), Refused: true}
		rejections = append(rejections, Rejection{1, batch[i].Sequence, batch[i].Sequence, cause})
	}
	return rejections, err
}

func (s *fleetSink) Flush(ctx context.Context) error { return s.writer.Flush(ctx, s.dir) }

func (s *fleetSink) Close() error { return s.cluster.Close() }

// items yields the records behind a cursor, up to end. For a fleet, an event comes
// with its standing, and comes again before each record that confirms it.
func (f *Forwarder) items(after, end int64) iter.Seq2[*Item, error] {
	return func(yield func(*Item, error) bool) {
		give := func(record ledger.Record, confirmedBy int64, err error) bool {
			item := &Item{Record: record, Gateway: f.key.Name(), confirmedBy: confirmedBy}
			if err == nil && record.Event != nil && f.config.Type == openSearch {
				item.standing, err = f.reader.Standing(record.Event.Info.ID)
			}
			return yield(item, err) && err == nil
		}
		for record, err := range f.reader.Records(after) {
			if err == nil && record.Sequence > end {
				return
			}
			if record.Confirms != nil && f.config.Type == openSearch {
				for confirmed, err := range f.reader.Confirmed(record.Confirms) {
					if (confirmed.Event != nil || err != nil) && !give(confirmed, record.Sequence, err) {
						return
					}
				}
			}
			if !give(record, 0, err) {
				return
			}
		}
	}
}
