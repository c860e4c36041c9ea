package recorder

import (
	"context"
	"os"
	"testing"
	"time"

	generated "github.com/clawtrail/clawtrail/bench/history"
)

func BenchmarkSync(b *testing.B) {
	for _, format := range []generated.Format{generated.JSONL, generated.SQLite} {
		b.Run(string(format), func(b *testing.B) {
			from := b.TempDir()
			truth, err := generated.Generate(from, generated.Options{Format: format, Bytes: 100e6})
			must(b, err)
			b.SetBytes(truth.Bytes)
			for b.Loop() {
				must(b, Run(context.Background(), newSite(b, "rules.enabled = false").Options, Sync{From: from}, func(SyncReport) {}))
			}
		})
	}
}

func BenchmarkSyncWithNothingNew(b *testing.B) {
	s := newSite(b, "rules.enabled = false")
	_, err := generated.Generate(s.Gateway.StateDir, generated.Options{Format: generated.JSONL, Bytes: 5e6, Sessions: 560})
	must(b, err)
	must(b, os.Chtimes(s.statePath(sharedPath), time.Time{}, time.Now().Add(-time.Hour)))
	s.sync()
	for b.Loop() {
		s.sync()
	}
}
