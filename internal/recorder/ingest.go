package recorder

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// The ingest protocol's version and limits, as in docs/protocol.md.
const (
	ProtocolVersion = 1
	maxHello        = 4 << 10
	helloTimeout    = 10 * time.Second
	maxConnections  = 32
	maxRecentBoots  = 256 // connected, or within their grace
	maxOldBoots     = 64  // remembered after that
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
	Stores             bool   `json:"stores"`
	Policy             bool   `json:"policy"`
}

// ingest serves the producers' connections.
type ingest struct {
	r            *Recorder
	budget       budget
	captureEnded atomic.Bool
	sent         chan *sentStores

	mu        sync.Mutex
	connected map[string]int       // connections by boot
	left      map[string]time.Time // when each boot's last connection closed
	started   time.Time
}

func newIngest(r *Recorder) *ingest {
	return &ingest{r: r, budget: newBudget(), sent: newSentStores(), connected: map[string]int{}, left: map[string]time.Time{}, started: time.Now()}
}

func (in *ingest) serve(ctx context.Context, conn net.Conn) {
	if err := in.converse(ctx, conn); err != nil && !errors.Is(err, io.EOF) && !isHangUp(err) {
		in.r.Log.Error("closing a producer's connection", "error", err)
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_ = writeLine(conn, map[string]string{"error": err.Error()}) // it may be gone
	}
}

func isHangUp(err error) bool {
	_, ok := errors.AsType[*net.OpError](err)
	return ok
}

func (in *ingest) converse(ctx context.Context, conn net.Conn) error {
	h, lines, err := readHello(conn)
	if err != nil {
		return err
	}
	if h.Stores {
		return in.takeStores(ctx, conn, lines)
	}
	if h.Policy {
		return in.r.answerQuestions(ctx, conn, lines, h.Version)
	}
	if err := in.arrive(h.Boot); err != nil {
		return err
	}
	defer in.leave(h.Boot)
	if h.Gateway {
		if err := in.reap(true); err != nil {
			return err
		}
	}

	feed, key := in.r.NewFeed(), producerPrefix+h.Boot
	feed.Version = h.Version
	acks := startAcks(conn, in.r.judge != nil)
	defer acks.stop()
	// step runs change on the producer. Once that is on disk it acknowledges where it leaves it, and in any case it calls release.
	step := func(release func(), change func(*correlate.Correlator, *Producer)) error {
		var seq int64
		err := feed.do(func(c *correlate.Correlator) {
			p := correlate.Edit[Producer](c, key)
			change(c, p)
			seq = p.Seq
		}, func(err error) {
			release()
			acks.send(seq, err)
		})
		if err != nil {
			release()
		}
		return err
	}
	err = step(func() {}, func(_ *correlate.Correlator, p *Producer) {
		p.Boot, p.PID, p.Version, p.Gateway, p.ConversationAccess = h.Boot, h.PID, h.Version, h.Gateway, h.ConversationAccess
		if p.LastSeen = event.Now(); p.FirstSeen == 0 {
			p.FirstSeen = p.LastSeen
		}
	})
	reader := lineReader{in.budget, conn, lines, func(line []byte) { in.capture(h.Version, line) }}
	for err == nil {
		var envelopes []received
		var release func()
		if envelopes, release, err = reader.next(); err == nil {
			in.r.requireVerdicts(envelopes)
			err = step(release, func(c *correlate.Correlator, p *Producer) { p.take(c, envelopes, in.r.settings.Enrichment) })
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
	case h.Hello != ProtocolVersion:
		err = fmt.Errorf("the plugin speaks protocol %d and this recorder %d: run 'clawtrail install' again", h.Hello, ProtocolVersion)
	case !validBoot.MatchString(h.Boot) || len(h.Version) > 64:
		err = errors.New("the handshake has no valid boot id or version")
	default:
		lines = bufio.NewReaderSize(first, lineBuffer)
	}
	return h, lines, err
}

// arrive counts a connection of boot, unless that is new and there have been too many.
func (in *ingest) arrive(boot string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	maps.DeleteFunc(in.left, func(_ string, at time.Time) bool { return time.Since(at) > reconnectGrace })
	if _, known := in.left[boot]; !known && in.connected[boot] == 0 && len(in.left)+len(in.connected) >= maxRecentBoots {
		return fmt.Errorf("more than %d processes have connected within %v", maxRecentBoots, reconnectGrace)
	}
	in.connected[boot]++
	delete(in.left, boot)
	return nil
}

func (in *ingest) leave(boot string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.connected[boot]--; in.connected[boot] == 0 {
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
		gateways := 0
		for i, saved := range all {
			if saved.Gateway {
				gateways++
			}
			key := producerPrefix + saved.Boot
			connected, silent := in.silence(saved.Boot)
			switch gone := correlate.Peek[Producer](c, key).Gone; {
			case connected:
			case !gone && (silent > reconnectGrace || gatewayReplaced && saved.Gateway):
				correlate.Edit[Producer](c, key).vanish(c)
			case gone && i > 0 && (event.Now()-saved.LastSeen > producerMemory || i >= maxOldBoots && (!saved.Gateway || gateways > maxOldBoots)):
				c.Delete(key)
			}
		}
	})
	return errors.Join(err, listErr, feed.Wait())
}
