package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	facilityAudit = 13
	// resetTime is how long a reset may take to come back, and storeTime how long a server may take to store what it read.
	resetTime = 250 * time.Millisecond
	storeTime = 750 * time.Millisecond
)

// syslogSeverities holds informational, notice, warning, error and critical, by the rank of an event's severity.
var syslogSeverities = []int{6, 5, 4, 3, 2}

var errHungUp = errors.New("the server closed the connection")

// A syslogSink writes RFC 5424 messages, framed by their length, to one connection for each Flush.
type syslogSink struct {
	address string
	tls     *tls.Config // nil for plain TCP

	conn net.Conn
	err  error // since the last Flush
}

func openSyslog(c *Config, o *Origin) (Sink, error) {
	s, port := &syslogSink{}, "514"
	var err error
	if c.address.Scheme == "tls" {
		port = "6514"
		s.tls, err = c.tls(o)
	}
	s.address = net.JoinHostPort(c.address.Hostname(), cmp.Or(c.address.Port(), port))
	return s, err
}

func (s *syslogSink) Encode(b []byte, item *Item) ([]byte, error) {
	line, start := item.Line(), len(b)
	b = fmt.Appendf(b, " <%d>1 %s %s clawtrail - %s - ", facilityAudit*8+syslogSeverities[line.Severity.Rank()],
		line.Time, headerField(line.Endpoint.Hostname, 255), headerField(string(line.Info.Action), 32))
	b, err := appendJSON(b, &line)
	return slices.Insert(b, start, []byte(strconv.Itoa(len(b)-start-1))...), err
}

// headerField returns text as the printable ASCII that a header allows.
func headerField(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return '_'
		}
		return r
	}, text)
	return cmp.Or(text[:min(len(text), limit)], "-")
}

func (s *syslogSink) dial(ctx context.Context) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	if s.tls == nil {
		return dialer.DialContext(ctx, "tcp", s.address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: s.tls}).DialContext(ctx, "tcp", s.address)
}

func (s *syslogSink) Send(ctx context.Context, batch []Message) ([]Rejection, error) {
	if s.conn == nil {
		s.conn, s.err = s.dial(ctx)
	}
	if conn := s.conn; s.err == nil {
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		if s.err = conn.SetWriteDeadline(time.Now().Add(requestTime)); s.err == nil {
			_, s.err = conn.Write(join(nil, batch))
		}
	}
	return nil, steady(s.err)
}

// Flush gets as near to a receipt as a protocol without one allows. A server
// hangs up once it has read to the end of a stream, and a second connection
// shows that it did not die in doing so, nor soon after.
func (s *syslogSink) Flush(ctx context.Context) error {
	defer s.Close()
	conn := s.conn
	if conn == nil || s.err != nil {
		return steady(s.err)
	}
	// A server that hung up before the messages came must not pass for one that read them.
	if err := staysOpen(ctx, conn, resetTime); err != nil {
		return err
	}
	watch, err := s.dial(ctx)
	if err != nil {
		return steady(err)
	}
	defer watch.Close()
	if err := conn.(interface{ CloseWrite() error }).CloseWrite(); err != nil {
		return steady(err)
	}
	if err := staysOpen(ctx, conn, requestTime); !errors.Is(err, errHungUp) {
		return cmp.Or(err, errors.New("the server did not read to the end in time"))
	}
	return staysOpen(ctx, watch, storeTime)
}

// staysOpen returns nil if conn is still open after d.
func staysOpen(ctx context.Context, conn net.Conn, d time.Duration) error {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	err := conn.SetReadDeadline(time.Now().Add(d))
	if err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	switch {
	case err == nil:
		return errors.New("the server answers, which a syslog server does not: check the url")
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil
	case errors.Is(err, io.EOF):
		return errHungUp
	}
	return steady(err)
}

func (s *syslogSink) Close() (err error) {
	if s.conn != nil {
		err = s.conn.Close()
	}
	s.conn, s.err = nil, nil
	return err
}
