package main

import (
	"bytes"
	"context"
	"log/slog"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clawtrail/clawtrail/internal/demo"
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
	o := recorder.Options{Home: dir, Gateway: gateway, Log: slog.New(slog.DiscardHandler)}
	ts.Check(demo.Record(ctx, o, bytes.Split(bytes.TrimSpace([]byte(ts.ReadFile(args[0]))), []byte("\n"))))
}
