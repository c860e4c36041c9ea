package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

func captureCommand() *cobra.Command {
	var into string
	cmd := &cobra.Command{
		Use:   "capture FILE",
		Short: "Check a capture of hook shapes, or take it in as a fixture",
		Long: "With capture = true in its settings, the recorder writes the shape of each hook payload to\n" +
			recorder.CaptureName + " in its home. This command checks that such a file holds no content, and says\n" +
			"which of its shapes this version of clawtrail cannot read.",
		Example: "  clawtrail capture ~/.openclaw/clawtrail/capture.jsonl\n  clawtrail capture report.jsonl --into testdata/shapes",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			versions, err := readCapture(args[0])
			if err != nil {
				return err
			}
			for _, version := range slices.Sorted(maps.Keys(versions)) {
				describeShapes(cmd.OutOrStdout(), version, versions[version])
				if into != "" {
					path := filepath.Join(into, version+".jsonl")
					if err := addFixture(path, versions[version]); err != nil {
						return err
					}
					fmt.Fprintln(cmd.OutOrStdout(), "Wrote", safe(path))
				}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&into, "into", "", "add the shapes to `directory`/VERSION.jsonl")
	return cmd
}

// readCapture returns a file's shapes by OpenClaw version, if it holds nothing else.
func readCapture(path string) (map[string][][]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const limit = 2 * recorder.MaxCapture // room for the spaces and line ends of an editor
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil || len(data) > limit {
		return nil, cmp.Or(err, fmt.Errorf("%s is too large to be a capture", path))
	}
	versions, number := map[string][][]byte{}, 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		version, err := openclaw.CheckShape(line)
		if err != nil {
			return nil, fmt.Errorf("%s is rejected at line %d: %w", path, number, err)
		}
		versions[version] = append(versions[version], openclaw.Shape(version, line))
	}
	if len(versions) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return versions, nil
}

func describeShapes(w io.Writer, version string, shapes [][]byte) {
	fmt.Fprintf(w, "OpenClaw %s: %d shapes, no content\n", version, len(shapes))
	for _, shape := range shapes {
		if env, err := openclaw.ParseEnvelope(shape); err != nil {
			fmt.Fprintf(w, "  envelope %d cannot be read: %v\n", env.Seq, err)
		}
	}
}

// addFixture adds to the file at path the shapes that it lacks.
func addFixture(path string, shapes [][]byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	has := map[string]bool{}
	for line := range bytes.Lines(data) {
		has[string(line)] = true
	}
	for _, shape := range shapes {
		if !has[string(shape)] {
			data, has[string(shape)] = append(data, shape...), true
		}
	}
	return os.WriteFile(path, data, 0o644)
}
