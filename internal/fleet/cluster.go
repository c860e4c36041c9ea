// Package fleet keeps the events of many gateways in one OpenSearch cluster, and
// answers a [ledger.Query] from it. docs/fleet.md describes the indices.
//
// A gateway's [Writer] mirrors its ledger's index: one document for each current
// event, which holds the event and all that the ledger derives from it. So a
// [Reader] only translates filters and adds up, and counts as the ledger does.
package fleet

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/goccy/go-json/v2"
	"github.com/opensearch-project/opensearch-go/v4/opensearchtransport"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

// DefaultPrefix starts the names of a fleet's indices, unless the settings give another.
const DefaultPrefix = "clawtrail"

// An object is a JSON object in a request.
type object = map[string]any

// Connection says how to reach a cluster.
type Connection struct {
	Nodes     []*url.URL // tried in turn
	Prefix    string
	Header    http.Header // for every request
	Transport http.RoundTripper
	// Explain turns an [*AnswerError], or a failure to get an answer, into what the caller is told.
	Explain func(error) error
}

// Cluster is the OpenSearch cluster of one fleet. It is safe for concurrent use.
type Cluster struct {
	client  *opensearchtransport.Client
	prefix  string
	explain func(error) error
}

// Connect makes no request yet.
func Connect(c Connection) (*Cluster, error) {
	client, err := opensearchtransport.New(opensearchtransport.Config{
		URLs: c.Nodes, Header: c.Header, Transport: c.Transport,
		MaxRetries: len(c.Nodes), DisableRetry: len(c.Nodes) == 1,
		// Every gateway of a large fleet would otherwise poll the nodes' load and health.
		NodeStatsInterval: -1, MaxRetryClusterHealth: -1,
	})
	return &Cluster{client, cmp.Or(c.Prefix, DefaultPrefix), c.Explain}, err
}

// Close ends c's connections.
func (c *Cluster) Close() error { return c.client.Close() }

// AnswerError is a cluster's answer that a request, or an item of one, has failed.
type AnswerError struct {
	Status int
	Header http.Header
	Type   string // such as index_not_found_exception
	Reason string
}

func (e *AnswerError) Error() string { return strings.Trim(e.Type+": "+e.Reason, ": ") }

// answerError describes the member "error" of an answer by its deepest cause.
func answerError(status int, fault gjson.Result) *AnswerError {
	if root := fault.Get("root_cause.0"); root.Exists() {
		fault = root
	}
	e := &AnswerError{Status: status, Type: fault.Get("type").Str, Reason: cmp.Or(fault.Get("reason").Str, fault.Str)}
	for fault = fault.Get("caused_by"); fault.Exists(); fault = fault.Get("caused_by") {
		e.Reason = cmp.Or(fault.Get("reason").Str, e.Reason)
	}
	return e
}

func isAnswer(err error, status int) bool {
	answer, ok := errors.AsType[*AnswerError](err)
	return ok && answer.Status == status
}

var errNotOpenSearch = errors.New("the answer is not that of OpenSearch: check the url")

// call sends body, if there is one, as JSON.
func (c *Cluster) call(ctx context.Context, method, path string, body any) (answer []byte, err error) {
	var text []byte
	if body != nil {
		if text, err = json.Marshal(body, event.Lenient); err != nil {
			return nil, err
		}
	}
	return c.send(ctx, method, path, http.Header{"Content-Type": {"application/json"}}, text)
}

func (c *Cluster) send(ctx context.Context, method, path string, header http.Header, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, "/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	resp, err := c.client.Stream(req)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // without the URL
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode/100 != 2:
		failure := answerError(resp.StatusCode, gjson.GetBytes(answer, "error"))
		failure.Header = resp.Header
		return nil, failure
	case !bytes.HasPrefix(answer, []byte("{")):
		return nil, errNotOpenSearch
	}
	return answer, nil
}

// shards says how many of them answered.
type shards struct {
	Total      int `json:"total"`
	Successful int `json:"successful"`
}

func (s shards) check() error {
	if s.Successful < s.Total {
		return fmt.Errorf("only %d of %d shards answered", s.Successful, s.Total)
	}
	return nil
}

// The kinds of index. Each has the name PREFIX.KIND, followed by a month unless it is gateways.
const (
	eventsIndex      = "events"
	checkpointsIndex = "checkpoints"
	gatewaysIndex    = "gateways"
)

func (c *Cluster) index(kind string) string { return c.prefix + "." + kind }

func (c *Cluster) monthly(kind string, at event.Time) string {
	if !at.Valid() {
		return c.index(kind) + "-undated"
	}
	return c.index(kind) + at.Std().Format("-2006.01")
}

// all returns the path of an endpoint over every index of a kind. A closed one makes the request fail, rather than be left out.
func (c *Cluster) all(kind, endpoint string) string {
	return c.index(kind) + "*/" + endpoint + "?expand_wildcards=open,closed&ignore_unavailable=false"
}
