package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// recordCommand is "record FILE": it runs a recorder on the script's home for as
// long as it takes to send it FILE, a handshake and envelopes as the plugin writes them.
func recordCommand(ts *testscript.TestScript, _ bool, args []string) {
	gateway, err := openclaw.Locate("", "", ts.Getenv)
	ts.Check(err)
	dir, err := home.Find("", ts.Getenv, func() (string, error) { return gateway.StateDir, nil })
	ts.Check(err)
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- recorder.Serve(ctx, recorder.Options{Home: dir, Gateway: gateway, Log: slog.New(slog.DiscardHandler)})
		stop()
	}()
	err = sendEnvelopes(ctx, dir, ts.ReadFile(args[0]))
	stop()
	ts.Check(cmp.Or(<-served, err))
}

func sendEnvelopes(ctx context.Context, dir home.Dir, lines string) error {
	var conn net.Conn
	for conn == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(5 * time.Millisecond)
		conn, _ = home.Dial(ctx, dir.Ingest()) // it fails until the recorder listens
	}
	defer conn.Close()
	go fmt.Fprint(conn, lines)
	last := fmt.Sprintf(`{"ack":%d}`, strings.Count(lines, "\n")-1)
	for acks := bufio.NewScanner(conn); acks.Scan(); {
		if acks.Text() == last {
			return nil
		}
	}
	return fmt.Errorf("the recorder never sent %s", last)
}
