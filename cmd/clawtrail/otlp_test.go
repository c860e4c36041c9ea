package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/otlp"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// replayOTLPCommand is "replay-otlp GATEWAY DIR": it runs a recorder for as long as it takes to send it the captured requests in DIR.
func replayOTLPCommand(ts *testscript.TestScript, _ bool, args []string) {
	gateway, err := openclaw.Locate("", "", ts.Getenv)
	ts.Check(err)
	dir := home.Dir(cmp.Or(ts.Getenv("CLAWTRAIL_HOME"), filepath.Join(gateway.StateDir, "clawtrail")))
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	served := make(chan error, 1)
	go func() {
		served <- recorder.Serve(ctx, recorder.Options{Home: dir, Gateway: gateway, Log: slog.New(slog.DiscardHandler)})
		stop()
	}()
	err = replayOTLP(ctx, ts, dir, args)
	stop()
	ts.Check(cmp.Or(<-served, err))
}

func replayOTLP(ctx context.Context, ts *testscript.TestScript, dir home.Dir, args []string) error {
	var live *recorder.OTLPLive
	for ; live == nil; time.Sleep(5 * time.Millisecond) {
		if err := ctx.Err(); err != nil {
			return err
		}
		live, _ = recorder.AskOTLP(ctx, dir) // nil until the recorder answers
	}
	token, err := otlp.FolderOf(string(dir)).Token(args[0])
	if err != nil || live.Address == "" {
		return fmt.Errorf("not listening: %s, %w", live.Error, err)
	}
	paths, _ := filepath.Glob(filepath.Join(args[1], "*.pb"))
	for _, path := range paths {
		signal := strings.TrimSuffix(filepath.Base(path)[len("001-"):], ".pb")
		req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+live.Address+"/v1/"+signal, strings.NewReader(ts.ReadFile(path)))
		req.Header, req.Close = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/x-protobuf"}}, true
		answer, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		if answer.Body.Close(); answer.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", path, answer.Status)
		}
	}
	return nil
}
