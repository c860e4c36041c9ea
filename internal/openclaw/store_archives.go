package openclaw

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// archivePlace starts the name of a place that is an archive's row.
const archivePlace = "archive/"

// An archiveRow is a whole transcript in one row.
type archiveRow struct {
	table, name, session string
	compressed, inFile   bool
	retired              Ending
}

// archives lists those in rows, and checks that the files of the others exist, which are read with their folder.
func (a *agentDatabase) archives(at *Position) (transcripts []storedTranscript, err error) {
	const retired, cold = "session_transcript_archives", "session_transcript_cold_archives"
	var rows []archiveRow
	err = cmp.Or(
		a.selectFrom(retired, "archive_name session_id session_key encoding reason created_at", "", func(s *sqlite.Stmt) error {
			row := archiveRow{table: retired, name: s.ColumnText(0), session: s.ColumnText(1), compressed: s.ColumnText(3) == "zstd"}
			row.retired = cmp.Or(endingOf(row.name), Ending{event.Time(s.ColumnInt64(5)), s.ColumnText(4) == "deleted"})
			rows, a.keys[row.session] = append(rows, row), s.ColumnText(2)
			return nil
		}),
		a.selectFrom(cold, "archive_name session_id storage", "", func(s *sqlite.Stmt) error {
			rows = append(rows, archiveRow{table: cold, name: s.ColumnText(0), session: s.ColumnText(1), compressed: true, inFile: s.ColumnText(2) == "file"})
			return nil
		}),
	)
	for _, row := range rows {
		if !row.inFile {
			transcripts = append(transcripts, storedTranscript{a.keys[row.session], func() error { return a.readArchive(row) }})
		} else if _, missing := os.Stat(filepath.Join(artifactFolder(a.store), "cold", row.name)); missing != nil {
			name := "cold/" + row.name
			a.exists[name], at.Stamp = true, ""
			a.fail(Place{a.store, name}, Position{Session: row.session}, missing)
		}
	}
	return transcripts, err
}

func (a *agentDatabase) readArchive(row archiveRow) error {
	const read = "read"
	place := Place{a.store, archivePlace + row.name}
	if a.exists[place.Name] = true; a.cursors[a.store][place.Name].Stamp == read {
		return nil
	}
	var blob []byte
	if err := a.selectFrom(row.table, "archive_blob", `WHERE archive_name = ?`,
		func(s *sqlite.Stmt) error { blob = appendColumn(nil, s, 0); return nil }, row.name); err != nil {
		return err
	}
	r := transcriptReader{pass: a.pass, chunk: &Chunk{Place: place, Whole: true, Retired: row.retired}, stamp: read}
	r.at.Key, a.archived[row.name] = a.keys[row.session], true
	r.describe = func(string) (string, *Hints) {
		hints := a.hints(a.store+", archive "+row.name+", line ", row.session, "")
		hints.Modified = row.retired.At
		return row.session, hints
	}
	return r.readArchive(bytes.NewReader(blob), row.compressed)
}
