package ledger

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

// fixture is a ledger of format 1, of synthetic events, under a key that is only for tests.
// Every release must verify it as it is. It is never written again.
const fixture = "testdata/format1"

func TestFormat1(t *testing.T) {
	t.Parallel()
	b := (&book{dir: fixture}).copyFor(t)
	same(t, "events before any writer has opened it", b.verified().Events, 64)
	b.writer()
	check := func() {
		t.Helper()
		v, err := b.verify(contentOf(t, b.path("checkpoint")))
		must(t, err)
		same(t, "replacements", len(v.Replacements), 1)
		same(t, "events", len(b.events(sampled)), 60)
		same(t, "input tokens", b.totals(Query{}).Input, 1200)
		same(t, "an amended event", *b.event(1006).Command.ExitCode, 2)
		same(t, "a confirmed event", b.event(1007).Evidence.Sources, event.Plugin|event.Poll)
		same(t, "a masked event", b.event(1005).Command.Command, "echo [REDACTED]")
		b.mustNotHold("Name1", "text1005.", "text0.")
	}
	check()
	b.commit(samples(0, 1060, event.Poll)...) // its limits still hold
	check()
	b.reindex()
	check()
	bundle, err := VerifyBundle(bytes.NewReader(contentOf(t, b.path("events.bundle"))), b.w.keys.verifier)
	must(t, err)
	same(t, "events in the bundle", bundle.Events, 5)
}

func TestAnotherReleasesIndexIsNeitherTrustedNorInTheWay(t *testing.T) {
	b := (&book{dir: fixture}).copyFor(t)
	b.sql(`UPDATE meta SET value = '0' WHERE key = 'index'; DROP TABLE totals; ALTER TABLE events ADD COLUMN other; DELETE FROM scopes`)
	if _, err := Open(b.dir); !errors.Is(err, errOtherIndex) || !b.verified().IndexUnused {
		t.Errorf("a reader got %v", err)
	}
	same(t, "events once a writer has opened it", len(b.commit().events(sampled)), 60)
	same(t, "the index is unused", b.verified().IndexUnused, false)
}

func TestALaterFormatIsLeftAlone(t *testing.T) {
	b := (&book{dir: fixture}).copyFor(t)
	b.sql(`PRAGMA user_version = 2`)
	if _, err := OpenWriter(b.dir); err == nil || Broken(err) || !strings.Contains(err.Error(), "upgrade clawtrail") {
		t.Errorf("got %v", err)
	}
}
