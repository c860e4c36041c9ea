package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/otlp"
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
		settings, dir, err := a.settings()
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
