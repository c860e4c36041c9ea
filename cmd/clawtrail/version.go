package main

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/build"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/intake"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

type versions struct {
	Version  string  `json:"version"`
	Commit   string  `json:"commit,omitzero"`
	Modified bool    `json:"modified,omitzero"` // the checkout differed from the commit
	Go       string  `json:"go"`
	Platform string  `json:"platform"`
	Formats  formats `json:"formats"`
}

type formats struct {
	Ledger   int    `json:"ledger"`
	Event    string `json:"event"`
	Protocol int    `json:"protocol"`
	Intake   int    `json:"intake"`
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the build, and the versions of its formats",
		Example: "  clawtrail version\n  clawtrail version --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		v := versions{
			Version: build.Version(), Commit: build.Setting("vcs.revision"), Modified: build.Setting("vcs.modified") == "true",
			Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
			Formats: formats{ledger.FormatVersion, event.SchemaVersion, recorder.ProtocolVersion, intake.FormatVersion},
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), v)
		}
		if v.Modified {
			v.Commit += ", modified"
		}
		_, err := fmt.Fprintf(cmd.OutOrStdout(),
			"clawtrail %s\ncommit    %s\nbuilt     with %s for %s\nformats   ledger %d, event %s, protocol %d, intake %d\n",
			v.Version, cmp.Or(v.Commit, "unknown"), v.Go, v.Platform, v.Formats.Ledger, v.Formats.Event, v.Formats.Protocol, v.Formats.Intake)
		return err
	}
	return cmd
}
