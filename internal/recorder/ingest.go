package recorder

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// The ingest protocol's version and limits, as in docs/protocol.md.
const (
	protocolVersion = 1
	maxHello        = 4 << 10
	helloTimeout    = 10 * time.Second
	maxEnvelope     = 16 << 20
	maxConnections  = 32
	stepBytes       = 1 << 20 // of envelopes, to one step
	stepEnvelopes   = 4096
)

const (
	reconnectGrace = 30 * time.Second // after which a silent producer is taken for dead
	producerMemory = 30 * event.Day
)

var validBoot = regexp.MustCompile(`^[\w.-]{1,64}$`)

type hello struct {
	Hello              int    `json:"hello"`
	Boot               string `json:"boot"`
	PID                int    `json:"pid"`
	Version            string `json:"openclaw"`
	Gateway            bool   `json:"gateway"`
	ConversationAccess *bool  `json:"conversationAccess"`
}

// ingest serves the producers' connections.
type ingest struct {
	r *Recorder

	mu        sync.Mutex
	connected map[string]int       // connections by boot
	left      map[string]time.Time // when each boot's last connection closed
	started   time.Time
}

func newIngest(r *Recorder) *ingest {
	return &ingest{r: r, connected: map[string]int{}, left: map[string]time.Time{}, started: time.Now()}
}

func (in *ingest) serve(_ context.Context, conn net.Conn) {
	if err := in.converse(conn); err != nil && !errors.Is(err, io.EOF) && !isHangUp(err) {
		in.r.Log.Error("closing a producer's connection", "error", err)
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_ = writeLine(conn, map[string]string{"error": err.Error()}) // it may be gone
	}
}

func isHangUp(err error) bool {
	_, ok := errors.AsType[*net.OpError](err)
	return ok
}

func (in *ingest) converse(conn net.Conn) error {
	h, lines, err := readHello(conn)
	if err != nil {
		return err
	}
	in.track(h.Boot, 1)
	defer in.track(h.Boot, -1)
	if h.Gateway {
		if err := in.reap(true); err != nil {
			return err
		}
	}

	feed, key := in.r.NewFeed(), producerPrefix+h.Boot
	feed.Version = h.Version
	acks := startAcks(conn)
	defer acks.stop()
	// step runs change on the producer, and acknowledges where that leaves it once it is on disk.
	step := func(change func(*correlate.Correlator, *Producer)) error {
		var seq int64
		return feed.do(func(c *correlate.Correlator) {
			p := correlate.Edit[Producer](c, key)
			change(c, p)
			seq = p.Seq
		}, func(err error) { acks.send(seq, err) })
	}
	err = step(func(_ *correlate.Correlator, p *Producer) {
		p.Boot, p.PID, p.Version, p.Gateway, p.ConversationAccess = h.Boot, h.PID, h.Version, h.Gateway, h.ConversationAccess
		if p.LastSeen = event.Now(); p.FirstSeen == 0 {
			p.FirstSeen = p.LastSeen
		}
	})
	for err == nil {
		var envelopes []received
		if envelopes, err = readEnvelopes(lines); len(envelopes) > 0 {
			if refused := step(func(c *correlate.Correlator, p *Producer) { p.take(c, envelopes) }); refused != nil {
				err = refused
			}
		}
	}
	if failed := feed.Wait(); failed != nil {
		return fmt.Errorf("cannot write the ledger: %w", failed)
	}
	return err
}

func readHello(conn net.Conn) (h hello, lines *bufio.Reader, err error) {
	timeout := time.AfterFunc(helloTimeout, func() { conn.Close() })
	defer timeout.Stop()
	first := bufio.NewReaderSize(conn, maxHello)
	line, err := first.ReadSlice('\n')
	switch {
	case errors.Is(err, bufio.ErrBufferFull), err == nil && json.Unmarshal(line, &h) != nil:
		err = errors.New("the first line is not a handshake")
	case err != nil:
	case h.Hello != protocolVersion:
		err = fmt.Errorf("the plugin speaks protocol %d and this recorder %d: run 'clawtrail install' again", h.Hello, protocolVersion)
	case !validBoot.MatchString(h.Boot) || len(h.Version) > 64:
		err = errors.New("the handshake has no valid boot id or version")
	default:
		lines = bufio.NewReaderSize(first, 256<<10)
	}
	return h, lines, err
}

// readEnvelopes waits for one envelope, and returns it with all that have arrived behind it.
func readEnvelopes(lines *bufio.Reader) (envelopes []received, err error) {
	for size := 0; size < stepBytes && len(envelopes) < stepEnvelopes; {
		if buffered, _ := lines.Peek(lines.Buffered()); len(envelopes) > 0 && bytes.IndexByte(buffered, '\n') < 0 {
			break
		}
		line, err := readLine(lines, maxEnvelope)
		if errors.Is(err, errTooLong) {
			if err := skipLine(lines); err != nil {
				return envelopes, err
			}
			return append(envelopes, received{new(openclaw.Envelope), errTooLong}), nil
		} else if err != nil {
			return envelopes, err
		}
		if size += len(line); len(bytes.TrimSpace(line)) > 0 {
			envelope, err := openclaw.ParseEnvelope(line)
			envelopes = append(envelopes, received{envelope, err})
		}
	}
	return envelopes, nil
}

func (in *ingest) track(boot string, change int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.connected[boot] += change; in.connected[boot] == 0 {
		delete(in.connected, boot)
		in.left[boot] = time.Now()
	}
}

// silence reports whether boot is connected, and otherwise for how long it has not been.
func (in *ingest) silence(boot string) (connected bool, silent time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if left, known := in.left[boot]; known {
		return in.connected[boot] > 0, time.Since(left)
	}
	return in.connected[boot] > 0, time.Since(in.started)
}

// reap records the boots that went away without a goodbye, and forgets old ones.
// When a gateway is known to have been replaced, an absent one gets no time to return.
func (in *ingest) reap(gatewayReplaced bool) error {
	feed := in.r.NewFeed()
	var listErr error
	err := feed.Do(func(c *correlate.Correlator) {
		var all []Producer
		all, listErr = producers(in.r.reader)
		for i, saved := range all {
			key := producerPrefix + saved.Boot
			connected, silent := in.silence(saved.Boot)
			switch gone := correlate.Peek[Producer](c, key).Gone; {
			case connected:
			case !gone && (silent > reconnectGrace || gatewayReplaced && saved.Gateway):
				correlate.Edit[Producer](c, key).vanish(c)
			case gone && i > 0 && (event.Now()-saved.LastSeen > producerMemory || !saved.Gateway && i >= maxConnections):
				c.Delete(key)
				in.mu.Lock()
				delete(in.left, saved.Boot)
				in.mu.Unlock()
			}
		}
	})
	return errors.Join(err, listErr, feed.Wait())
}
