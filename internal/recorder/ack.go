package recorder

import (
	"io"
	"net"
	"time"

	"github.com/goccy/go-json/v2"
)

// acks writes acknowledgements on a goroutine of its own, so that a producer
// which does not read them never holds up the ledger. Only the latest matters.
type acks struct {
	conn   net.Conn
	latest chan int64
	done   chan struct{}
}

type ack struct {
	Policy bool  `json:"policy,omitzero"` // the plugin is to ask before each tool call
	Ack    int64 `json:"ack"`
}

func startAcks(conn net.Conn, policy bool) *acks {
	a := &acks{conn, make(chan int64, 1), make(chan struct{})}
	go func() {
		defer close(a.done)
		for seq := range a.latest {
			if writeLine(conn, ack{policy, seq}) != nil {
				return
			}
		}
	}()
	return a
}

// send acknowledges seq or, if its commit failed, ends the reading of the connection.
func (a *acks) send(seq int64, err error) {
	if err != nil {
		_ = a.conn.SetReadDeadline(time.Now()) // fails only if it is closed already
		return
	}
	select {
	case <-a.latest:
	default:
	}
	a.latest <- seq
}

func (a *acks) stop() {
	_ = a.conn.SetWriteDeadline(time.Now().Add(time.Second))
	close(a.latest)
	<-a.done
}

func writeLine(w io.Writer, value any) error {
	line, err := json.Marshal(value)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}
