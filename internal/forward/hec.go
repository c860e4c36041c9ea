package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json/v2"
	"github.com/google/uuid"
)

// ackTime is how long Splunk may take to index, after which it advises sending again.
const ackTime = 5 * time.Minute

// hecBadEvent lists the codes that blame an event rather than the token, the index or the server.
var hecBadEvent = []int{6, 12, 13, 15}

// A hecSink speaks to a Splunk HTTP Event Collector.
type hecSink struct {
	*service
	events, acks *url.URL
	index        string
	pending      []int64 // requests that await indexer acknowledgment
}

type hecEvent struct {
	Time       float64 `json:"time"`
	Host       string  `json:"host,omitzero"`
	Source     string  `json:"source"`
	SourceType string  `json:"sourcetype"`
	Index      string  `json:"index,omitzero"`
	Event      Line    `json:"event"`
}

type hecAnswer struct {
	Text string         `json:"text"`
	Code int            `json:"code"`
	Ack  *int64         `json:"ackId"`
	Acks map[int64]bool `json:"acks"`
}

func openHEC(c *Config, o *Origin) (Sink, error) {
	s, err := newService(c, o)
	if err != nil {
		return nil, err
	}
	token := strings.TrimPrefix(s.token, "Splunk ")
	s.secrets = append(s.secrets, token)
	s.header.Set("Authorization", "Splunk "+token)
	s.header.Set("X-Splunk-Request-Channel", uuid.NewString())
	events := *s.address
	events.Path = cmp.Or(strings.TrimSuffix(events.Path, "/"), "/services/collector/event")
	acks := events
	collector, _, _ := strings.Cut(events.Path, "/event")
	acks.Path = collector + "/ack"
	return &hecSink{service: s, events: &events, acks: &acks, index: c.Index}, nil
}

func (s *hecSink) Encode(b []byte, item *Item) ([]byte, error) {
	e := item.Event
	b, err := appendJSON(b, &hecEvent{float64(e.Time) / 1000, e.Endpoint.Hostname, "clawtrail", "clawtrail:event", s.index, item.Line()})
	return append(b, '\n'), err
}

func (s *hecSink) Send(ctx context.Context, batch []Message) ([]Rejection, error) {
	reply, err := s.read(s.post(ctx, s.events, "application/json", join(nil, batch)))
	if err == nil && reply.Ack != nil {
		s.pending = append(s.pending, *reply.Ack)
	}
	return nil, err
}

func (s *hecSink) read(a answer, err error) (reply hecAnswer, _ error) {
	if err != nil {
		return reply, err
	}
	if json.Unmarshal(a.body, &reply, json.MatchCaseInsensitiveNames(true)) != nil {
		if a.ok() {
			return reply, errors.New("the answer is not that of an HTTP Event Collector: check the url")
		}
		return reply, s.failure(a, string(a.body))
	}
	if a.ok() && reply.Code == 0 {
		return reply, nil
	}
	failure := s.failure(a, reply.Text)
	if reply.Code != 0 {
		failure.Status += fmt.Sprint(", code ", reply.Code)
		failure.Refused = failure.Refused && (failure.TooLarge || slices.Contains(hecBadEvent, reply.Code))
	}
	return reply, failure
}

// Flush waits for the indexers, if the token has acknowledgment switched on.
func (s *hecSink) Flush(ctx context.Context) error {
	pending, end := s.pending, time.Now().Add(ackTime)
	s.pending = nil
	for pause := 100 * time.Millisecond; len(pending) > 0; pause = min(2*pause, 10*time.Second) {
		if time.Now().After(end) {
			return errors.New("the indexers did not acknowledge in time")
		}
		query, err := json.Marshal(map[string][]int64{"acks": pending})
		if err = cmp.Or(err, sleep(ctx, pause)); err != nil {
			return err
		}
		req, err := s.request(ctx, "POST", s.acks, "application/json", query)
		if err != nil {
			return err
		}
		reply, err := s.read(s.do(req))
		if err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(id int64) bool { return reply.Acks[id] })
	}
	return s.service.Flush(ctx)
}
