package otlp

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json/v2"
	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	protobufType = "application/x-protobuf"
	jsonType     = "application/json"

	maxConnections = 64
	maxRequests    = 4               // at work at once
	largeBody      = 512 << 10       // of which one at a time may be longer than this
	patience       = 5 * time.Second // of a request that waits for its turn
)

var (
	errBusy     = errors.New("the recorder is busy")
	errBodySize = fmt.Errorf("%w: its body is over %d MiB, as sent or decompressed", errTooLarge, maxBody>>20)
)

// Receiver serves OTLP/HTTP. Only ServeHTTP and Strangers may be called concurrently.
type Receiver struct {
	record func(*Export) error

	access      atomic.Pointer[Access]
	turns, long chan struct{}
	buffers     sync.Pool
	strangers   atomic.Int64
	server      *http.Server // nil unless listening
	running     sync.RWMutex // read by each request
}

// NewReceiver returns a receiver that answers 200 once record, which must make an export durable, has succeeded.
func NewReceiver(record func(*Export) error) *Receiver {
	r := &Receiver{record: record, turns: make(chan struct{}, maxRequests), long: make(chan struct{}, 1)}
	r.buffers.New = func() any { return new(bytes.Buffer) }
	r.access.Store(new(Access))
	return r
}

// Strangers counts the requests that had no valid token.
func (r *Receiver) Strangers() int64 { return r.strangers.Load() }

// Listening reports whether r has its port.
func (r *Receiver) Listening() bool { return r.server != nil }

// Admit puts a in force: it listens if any gateway has a token, and otherwise stops. After an error it can be called again.
func (r *Receiver) Admit(a Access) error {
	if len(a.Gateways) == 0 || r.access.Load().Listen != a.Listen {
		r.Close()
	}
	if r.access.Store(&a); len(a.Gateways) == 0 || r.server != nil {
		return nil
	}
	listener, err := listen(&a.Settings)
	if err != nil {
		return err
	}
	var open atomic.Int64
	server := &http.Server{
		Handler: r, MaxHeaderBytes: 16 << 10, ErrorLog: log.New(io.Discard, "", 0), // which a stranger could fill
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				open.Add(-1)
			} else if state == http.StateNew && open.Add(1) > maxConnections {
				conn.Close()
			}
		},
	}
	r.server = server
	go func() { _ = server.Serve(listener) }() // it ends with Close
	return nil
}

func listen(s *Settings) (net.Listener, error) {
	if s.CertFile == "" {
		return net.Listen("tcp", s.Listen)
	}
	pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", s.Listen, &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12})
}

// Close stops listening, and returns when no request is left. They get a moment to finish.
func (r *Receiver) Close() {
	if r.server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
	defer cancel()
	_ = r.server.Shutdown(ctx) // whoever is cut off sends again
	r.server.Close()
	r.running.Lock()
	defer r.running.Unlock()
	r.server = nil
	r.access.Store(new(Access))
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.running.RLock()
	defer r.running.RUnlock()
	access := r.access.Load()
	format, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type")) // an empty one is refused below
	encoding := strings.ToLower(strings.TrimSpace(req.Header.Get("Content-Encoding")))
	scheme, token, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	x := &Export{
		Gateway: access.Gateways[sha256.Sum256([]byte(strings.TrimSpace(token)))],
		Signal:  strings.TrimPrefix(req.URL.Path, "/v1/"), operational: access.Operational,
	}
	out := reply{w, format == jsonType}
	switch _, known := signals[x.Signal]; {
	case x.Gateway == "" || !strings.EqualFold(scheme, "Bearer"):
		r.strangers.Add(1)
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.Header().Set("Connection", "close")
		out.fail(http.StatusUnauthorized, "send the Authorization header that 'clawtrail otlp print-config' prints")
	case !known:
		out.fail(http.StatusNotFound, "the paths are /v1/traces, /v1/metrics and /v1/logs")
	case req.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		out.fail(http.StatusMethodNotAllowed, "an export is a POST")
	case format != protobufType && format != jsonType:
		r.refuse(out, x, http.StatusUnsupportedMediaType, "Content-Type must be "+protobufType+" or "+jsonType)
	case encoding != "" && encoding != "identity" && encoding != "gzip":
		r.refuse(out, x, http.StatusUnsupportedMediaType, "Content-Encoding must be gzip, or absent")
	case req.ContentLength > maxBody:
		r.refuse(out, x, http.StatusRequestEntityTooLarge, errBodySize.Error())
	default:
		r.receive(out, req, x, encoding == "gzip")
	}
}

func (r *Receiver) receive(out reply, req *http.Request, x *Export, zipped bool) {
	t := turn{ctx: req.Context()}
	defer t.end()
	buffer, _ := r.buffers.Get().(*bytes.Buffer)
	defer func() {
		if buffer.Reset(); buffer.Cap() <= 4*largeBody {
			r.buffers.Put(buffer)
		}
	}()
	body, err := r.readBody(&t, buffer, http.MaxBytesReader(out.w, req.Body, maxBody), zipped)
	if err == nil && out.json {
		body, err = fromJSON(body, signals[x.Signal].request())
	}
	if err == nil {
		err = x.read(body)
	}
	switch {
	case errors.Is(err, errTooLarge):
		r.refuse(out, x, http.StatusRequestEntityTooLarge, err.Error())
	case errors.Is(err, errMalformed):
		r.refuse(out, x, http.StatusBadRequest, err.Error())
	case err != nil:
		out.retry(err.Error())
	case r.record(x) != nil:
		out.retry("the ledger cannot be written")
	case x.Rejected > 0:
		out.succeed(signals[x.Signal].partial(x.Rejected, x.Problem))
	default:
		out.succeed(nil)
	}
}

// A turn is the places that a request holds.
type turn struct {
	ctx  context.Context
	held []chan struct{}
}

func (t *turn) take(places chan struct{}) error {
	select {
	case places <- struct{}{}:
		t.held = append(t.held, places)
		return nil
	case <-t.ctx.Done():
	case <-time.After(patience):
	}
	return errBusy
}

func (t *turn) end() {
	for _, places := range t.held {
		<-places
	}
}

func (r *Receiver) readBody(t *turn, buffer *bytes.Buffer, sent io.Reader, zipped bool) (body []byte, err error) {
	if err := t.take(r.turns); err != nil {
		return nil, err
	}
	link := &watched{Reader: sent}
	var source io.Reader = link
	if zipped {
		source, err = gzip.NewReader(link)
	}
	if err == nil {
		_, err = buffer.ReadFrom(io.LimitReader(source, largeBody))
	}
	if err == nil && buffer.Len() == largeBody {
		if err := t.take(r.long); err != nil {
			return nil, err
		}
		buffer.Grow(maxBody - largeBody + 2*bytes.MinRead) // at once, since growing by steps would take twice as much
		_, err = buffer.ReadFrom(io.LimitReader(source, maxBody-largeBody+1))
	}
	switch _, over := errors.AsType[*http.MaxBytesError](link.err); {
	case over || buffer.Len() > maxBody:
		return nil, errBodySize
	case link.err != nil:
		return nil, errors.New("the body did not arrive in full")
	case err != nil:
		return nil, fmt.Errorf("%w: its gzip is broken", errMalformed)
	}
	return buffer.Bytes(), nil
}

// watched tells a failure of the connection from one of what it carries.
type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// refuse answers a request that will not be sent again, and records its loss: one gap an hour for each status.
func (r *Receiver) refuse(out reply, x *Export, status int, why string) {
	lost := &Export{Gateway: x.Gateway, Signal: x.Signal, Problem: why}
	lost.Events = []*event.Event{lost.gap("refused", nil, fmt.Sprint(status, event.Now()/event.Hour))}
	_ = r.record(lost) // the recorder reports its own failures
	out.fail(status, why)
}

// A reply is written in the format of its request.
type reply struct {
	w    http.ResponseWriter
	json bool
}

func (r reply) succeed(partial proto.Message) {
	var body []byte
	switch {
	case r.json && partial == nil:
		body = []byte("{}")
	case r.json:
		body, _ = protojson.Marshal(partial) // a number and our own words
	case partial != nil:
		body, _ = proto.Marshal(partial)
	}
	r.write(http.StatusOK, body)
}

func (r reply) retry(why string) {
	r.w.Header().Set("Retry-After", "1")
	r.fail(http.StatusServiceUnavailable, why)
}

// fail answers with a google.rpc.Status, whose second field is its message.
func (r reply) fail(status int, why string) {
	body := protowire.AppendString(protowire.AppendTag(nil, 2, protowire.BytesType), why)
	if r.json {
		body, _ = json.Marshal(map[string]string{"message": why}) // our own words
	}
	r.write(status, body)
}

func (r reply) write(status int, body []byte) {
	if r.w.Header().Set("Content-Type", protobufType); r.json {
		r.w.Header().Set("Content-Type", jsonType)
	}
	r.w.WriteHeader(status)
	_, _ = r.w.Write(body) // a client that has gone sends again
}
