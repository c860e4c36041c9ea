package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/otlp"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

const (
	// problemWarning is how long a refusal keeps its signal at a warning.
	problemWarning = event.Day
	pasteAdvice    = "run 'clawtrail otlp print-config', and merge what it prints into the gateway's openclaw.json"
)

func (s *survey) otlpChecks() []check {
	checks, _, _ := otlpChecks(context.Background(), s.home) // the recorder's section names a broken ledger or setting
	return checks
}

// otlpChecks returns the receiver's check and then the gateways', or none if it was never turned on.
func otlpChecks(ctx context.Context, dir home.Dir) (checks []check, arrived bool, err error) {
	settings, err := dir.Settings()
	if err != nil {
		return nil, false, err
	}
	arrivals, err := recorder.ReadArrivals(dir)
	if err != nil {
		return nil, false, err
	}
	access, err := otlp.FolderOf(string(dir)).Access(settings.OTLP)
	switch {
	case err != nil:
		checks = []check{{Section: "otlp", Name: "receiver", Result: resultFailed, State: "unreadable", Detail: err.Error()}}
	case len(access.Gateways)+len(arrivals) == 0 && settings.OTLP == otlp.Settings{}:
		return nil, false, nil
	default:
		checks = []check{receiverCheck(ctx, dir, &access)}
	}
	for _, a := range arrivals {
		checks, arrived = append(checks, arrivalCheck(&a)), arrived || a.Recorded+a.Filtered > 0
	}
	for _, gateway := range slices.Sorted(maps.Values(access.Gateways)) {
		if !slices.ContainsFunc(arrivals, func(a recorder.Arrivals) bool { return a.Gateway == gateway }) {
			advice := pasteAdvice
			if gateway != otlp.Local {
				advice = strings.Replace(advice, "print-config", "print-config --gateway "+gateway, 1)
			}
			checks = append(checks, check{Section: "otlp", Name: gateway, Result: resultWarning, State: "nothing has arrived", Next: []string{advice}})
		}
	}
	return checks, arrived, nil
}

func receiverCheck(ctx context.Context, dir home.Dir, access *otlp.Access) check {
	c := check{Section: "otlp", Name: "receiver", Result: resultOK, State: "listening", Detail: access.Listen}
	live, err := recorder.AskOTLP(ctx, dir)
	switch {
	case len(access.Gateways) == 0:
		c.Result, c.State, c.Detail, c.Next = resultInfo, "off", "no gateway has a token", []string{pasteAdvice}
	case err != nil:
		c.Result, c.State, c.Detail = resultFailed, "unknown", err.Error()
	case live == nil:
		c.Result, c.State, c.Next = resultInfo, "waiting for a recorder", []string{"start the gateway, or 'clawtrail serve'"}
	case live.Error != "":
		c.Result, c.State, c.Detail = resultFailed, "not listening", live.Error
		c.Next = []string{"free the port, or set otlp.listen in config.toml, restart the recorder and print the config again"}
	case live.Address != access.Listen:
		c.Result, c.State, c.Detail = resultWarning, "at its old address", live.Address
		c.Next = []string{"restart the recorder, which reads its settings when it starts"}
	case live.Strangers > 0:
		c.Result, c.Detail = resultWarning, c.Detail+"; "+report.Count(live.Strangers, "request")+" had no valid token"
	}
	return c
}

var otlpItems = map[string]string{"traces": "span", "metrics": "data point", "logs": "log record"}

func arrivalCheck(a *recorder.Arrivals) check {
	c := check{Section: "otlp", Name: a.Gateway + " " + a.Signal, Result: resultOK, State: "arrived"}
	c.Detail = fmt.Sprintf("%s in %s, the last at %s; %d recorded, %d filtered, %d rejected",
		report.Count(a.Recorded+a.Filtered+a.Rejected, otlpItems[a.Signal]), report.Count(a.Requests, "request"), a.Last, a.Recorded, a.Filtered, a.Rejected)
	if a.Problem != "" {
		c.Detail += fmt.Sprintf("; at %s %s", a.ProblemAt, a.Problem)
		if event.Now()-a.ProblemAt < problemWarning {
			c.Result, c.State = resultWarning, "not all taken"
		}
	}
	return c
}
