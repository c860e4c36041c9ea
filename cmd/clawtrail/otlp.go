package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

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

// exporterConfig takes the endpoint and the token. It has no plugins.allow, which would shut out every other plugin.
const exporterConfig = `{
  "plugins": { "entries": { "diagnostics-otel": { "enabled": true } } },
  "diagnostics": {
    "enabled": true,
    "otel": {
      "enabled": true,
      "endpoint": %q,
      "protocol": "http/protobuf",
      "headers": { "Authorization": %q },
      "traces": true,
      "metrics": true,
      "sampleRate": 1
    }
  }
}
`

func (a *app) otlpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "otlp",
		Short: "Receive OpenClaw's OpenTelemetry export",
		Long: "Receive what OpenClaw's diagnostics-otel plugin exports, as a check on the record or as\n" +
			"the only source of a gateway that has no other.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.otlpConfigCommand(),
		a.otlpCheckCommand("status", "Say what has arrived, and when", false),
		a.otlpCheckCommand("validate", "Exit with status 1 unless something has arrived", true))
	return cmd
}

func (a *app) otlpConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "print-config",
		Short:   "Turn the receiver on, and print the settings for openclaw.json",
		Long:    "Turn the receiver on, and print the settings for openclaw.json. They are the same each time,\nand hold a secret token.",
		Example: "  clawtrail otlp print-config\n  clawtrail otlp print-config --gateway build-box",
		Args:    cobra.NoArgs,
	}
	typed := cmd.Flags().String("gateway", otlp.Local, "the `name` of another gateway, which gets a token of its own")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := a.home()
		if err != nil {
			return err
		}
		settings, err := dir.Settings()
		if err != nil {
			return err
		}
		folder, gateway := otlp.FolderOf(string(dir)), strings.ToLower(strings.TrimSpace(*typed))
		token, err := folder.Token(gateway)
		if errors.Is(err, otlp.ErrName) {
			return usageErrorf("%w", err)
		} else if err != nil {
			return err
		}
		access, err := folder.Access(settings.OTLP)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), exporterConfig, access.Endpoint(gateway), "Bearer "+token)

		notes := cmd.ErrOrStderr()
		fmt.Fprintln(notes, "Merge this into the gateway's openclaw.json. If that has plugins.allow, add diagnostics-otel to it.\n"+
			"To install the exporter: openclaw plugins install clawhub:@openclaw/diagnostics-otel")
		if gateway != otlp.Local && settings.OTLP.Listen == "" {
			fmt.Fprintln(notes, "The receiver is on loopback. For another machine, forward the port or set otlp.listen.")
		}
		if c := receiverCheck(cmd.Context(), dir, &access); c.Result != resultOK {
			say(notes, "The receiver is %s: %s", c.State, strings.Join(append([]string{c.Detail}, c.Next...), "; "))
		}
		return nil
	}
	return cmd
}

func (a *app) otlpCheckCommand(use, short string, validate bool) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: "  clawtrail otlp " + use, Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object for each check")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := a.home()
		if err != nil {
			return err
		}
		checks, arrived, err := otlpChecks(cmd.Context(), dir)
		if err != nil {
			return err
		}
		if len(checks) == 0 {
			checks = []check{{Section: "otlp", Name: "receiver", Result: resultInfo, State: "off", Next: []string{pasteAdvice}}}
		}
		switch err := printChecks(cmd.OutOrStdout(), checks, *asJSON); {
		case err != nil:
			return err
		case validate && !arrived:
			return errors.New("nothing of OpenClaw's has arrived over OTLP")
		case checks[0].Result == resultFailed:
			return errCheckFailed
		}
		return nil
	}
	return cmd
}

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

// otlpCoverage returns the lines that end coverage's answer, if OpenTelemetry reported any of its events.
func (a *app) otlpCoverage(r *reading, asJSON bool) (string, error) {
	dir, err := a.home()
	if err != nil {
		return "", err
	}
	if arrivals, err := recorder.ReadArrivals(dir); len(arrivals) == 0 {
		return "", err // which spares every other ledger a pass over its events
	}
	counts, err := r.OTLPCoverage(r.query)
	notes := counts.Notes()
	switch {
	case err != nil || len(notes) == 0:
		return "", err
	case asJSON:
		var line strings.Builder
		err = printJSON(&line, map[string]any{"otlp": counts})
		return line.String(), err
	}
	return "\nOpenTelemetry:\n  " + strings.Join(notes, "\n  ") + "\n", nil
}
