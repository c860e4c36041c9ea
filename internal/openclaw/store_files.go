package openclaw

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json/v2"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	checkedBytes = 4096 // before a cursor, by which a rewrite is noticed
	// A torn last line that has not been completed after this is a gap.
	tornPatience = time.Hour
)

var retiredName = regexp.MustCompile(`\.jsonl\.(reset|deleted)\.(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d(?:\.\d+)?Z)`)

// A folder holds transcripts as JSONL files.
type folder struct {
	folderPath
	err     error
	exists  map[string]bool // by place
	changed []transcriptFile
	indexes []string          // files that map session keys to ids
	keys    map[string]string // by session, once loaded
}

type transcriptFile struct {
	place string
	info  os.FileInfo
	began string // in RFC 3339
}

// transcriptStem returns a transcript's name up to ".jsonl", or nothing for any other file.
func transcriptStem(name string) string {
	stem, rest, found := strings.Cut(name, ".jsonl")
	if !found || strings.HasSuffix(stem, ".trajectory") || strings.HasSuffix(rest, ".tmp") || strings.HasSuffix(rest, ".lock") {
		return ""
	}
	for _, suffix := range []string{".reset.", ".deleted.", ".bak", ".migrated", ".imported-", ".pre-doctor-", ".zst"} {
		if rest == "" || strings.HasPrefix(rest, suffix) {
			return stem
		}
	}
	return ""
}

// isCopy reports whether a file is a snapshot of a transcript that went on elsewhere.
func isCopy(name string) bool {
	return strings.Contains(name, ".checkpoint.") || !strings.HasSuffix(name, ".jsonl") && !retiredName.MatchString(name)
}

func endingOf(name string) (ending Ending) {
	if m := retiredName.FindStringSubmatch(name); m != nil && ending.At.UnmarshalText([]byte(m[2]+":"+m[3]+":"+m[4])) == nil && ending.At.Valid() {
		ending.Deleted = m[1] == "deleted"
		return ending
	}
	return Ending{}
}

// list finds the files of a folder that have changed.
func (p *pass) list(path folderPath) *folder {
	f := &folder{folderPath: path, exists: map[string]bool{}}
	if strings.HasSuffix(f.index, ".json") {
		f.indexes = []string{f.index}
	}
	entries, err := os.ReadDir(f.path)
	if f.err = err; err != nil {
		return f
	}
	for _, entry := range entries {
		name := entry.Name()
		stem := transcriptStem(name)
		if strings.Contains(name, sessionIndexName+".imported-") {
			f.indexes = append(f.indexes, filepath.Join(f.path, name))
		}
		if stem == "" || entry.IsDir() {
			continue
		}
		// A reset renames a file, and its cursor follows it.
		place := stem + ".jsonl"
		if f.exists[place] || strings.HasSuffix(name, ".zst") {
			place = name
		}
		f.exists[place] = true
		info, err := os.Stat(filepath.Join(f.path, name))
		if err != nil {
			info, err = entry.Info() // a broken link, which opening it reports
		}
		if err != nil {
			p.partial = true
		} else if stampOf(info) != p.cursors[f.path][place].Stamp {
			f.changed = append(f.changed, transcriptFile{place: place, info: info})
		}
	}
	return f
}

func (p *pass) readFolder(f *folder) {
	if errors.Is(f.err, fs.ErrNotExist) || f.err == nil && len(f.exists) == 0 {
		p.forget(f.path, nil)
		return
	}
	if len(f.changed) > 1 {
		f.sortByAge()
	}
	// Parents come before their subagents, and originals before their copies.
	var ranked [3][]transcriptFile
	for _, file := range f.changed {
		rank, name := 0, file.info.Name()
		switch {
		case p.archived[name]:
			continue
		case isCopy(name):
			rank = 2
		case len(f.changed) > 1 && isSubagent(p.keyOf(f, file, sessionOfFile(name))):
			rank = 1
		}
		ranked[rank] = append(ranked[rank], file)
	}
	for _, file := range slices.Concat(ranked[:]...) {
		if p.stopped != nil {
			return
		}
		place := Place{f.path, file.place}
		at, err := p.readFile(f, place, file)
		if _, gone := os.Lstat(filepath.Join(f.path, file.info.Name())); err != nil && errors.Is(gone, fs.ErrNotExist) {
			p.partial = true // it has just been renamed
		} else if err != nil {
			p.partial = p.partial || !p.olderThan(file.info, 24*time.Hour)
			p.fail(place, at, err)
		}
	}
	if f.err == nil {
		p.forget(f.path, f.exists)
	}
	p.finish(f.path, Position{Kind: KindFiles}, f.err)
}

// sortByAge puts the oldest first, so that their events go in at the end of the ledger's index.
func (f *folder) sortByAge() {
	for i, file := range f.changed {
		began := gjson.GetBytes(startOf(filepath.Join(f.path, file.info.Name())), "timestamp").Str
		f.changed[i].began = cmp.Or(began, event.At(file.info.ModTime()).String()) // an archive has no header to read
	}
	slices.SortStableFunc(f.changed, func(a, b transcriptFile) int { return cmp.Compare(a.began, b.began) })
}

// fail reports a transcript that could not be read beyond at, unless that is known.
func (p *pass) fail(place Place, at Position, err error) {
	at.Stamp, at.Failure = "", faultOf(err)
	if at.Failure != p.cursors[place.Store][place.Name].Failure {
		p.send(&Chunk{Place: place, Position: at})
	}
}

// readFile returns the position that it has reached.
func (p *pass) readFile(f *folder, place Place, found transcriptFile) (Position, error) {
	saved, name, size := p.cursors[place.Store][place.Name], found.info.Name(), found.info.Size()
	if !found.info.Mode().IsRegular() {
		return saved.Position, errors.New("it is not a regular file")
	}
	path := filepath.Join(f.path, name)
	file, err := os.Open(path)
	if err != nil {
		return saved.Position, err
	}
	defer file.Close()
	r := transcriptReader{pass: p, chunk: &Chunk{Place: place, Retired: endingOf(name), Whole: !isCopy(name)}, stamp: stampOf(found.info),
		final: !strings.HasSuffix(name, ".jsonl") || p.olderThan(found.info, tornPatience)}
	r.describe = func(session string) (string, *Hints) {
		session = cmp.Or(session, sessionOfFile(name))
		hints := p.hints(path+":", session, f.agent)
		hints.Modified, r.at.Key = event.At(found.info.ModTime()), p.keyOf(f, found, session)
		return session, hints
	}
	if strings.HasSuffix(name, ".zst") {
		err = r.readArchive(file, true)
		return r.at, err
	}
	r.check = func(offset int64) string { return checksumBefore(file, offset) }
	if saved.Next > 0 && saved.Next <= size && r.check(saved.Next) == saved.Check {
		if r.at = saved.Position; saved.Open > 0 {
			lines := bufio.NewReaderSize(io.NewSectionReader(file, saved.Open, size-saved.Open), lineBuffer)
			r.chunk.Recall, _, _ = r.chunk.nextLine(lines, lineEnd(lines)) // it was read before
		}
	}
	err = r.read(io.NewSectionReader(file, r.at.Next, size-r.at.Next))
	return r.at, err
}

func checksumBefore(file *os.File, offset int64) string {
	tail := make([]byte, min(offset, checkedBytes))
	n, _ := file.ReadAt(tail, offset-int64(len(tail))) // what is missing changes the sum
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE(tail[:n])), 16)
}

// keyOf returns the key of the session in a file, if anything still names it.
func (p *pass) keyOf(f *folder, file transcriptFile, session string) string {
	if saved := p.cursors[f.path][file.place]; saved.Key != "" && saved.Session == session {
		return saved.Key
	}
	if f.keys == nil {
		f.keys = readIndexes(f.indexes)
	}
	key, looked := f.keys[session]
	if key = cmp.Or(p.keys[session], key); key == "" && !looked {
		key = trajectoryKey(filepath.Join(f.path, transcriptStem(file.info.Name())+".trajectory.jsonl"), session)
		f.keys[session] = key
	}
	return cmp.Or(key, p.shared.session(session).key)
}

// readIndexes returns each session's key. The files are only hints, so one that cannot be read gives none.
func readIndexes(paths []string) map[string]string {
	keys := map[string]string{}
	for _, path := range paths {
		var index map[string]struct {
			Session text `json:"sessionId"`
		}
		data, _ := os.ReadFile(path)
		_ = json.Unmarshal(bytes.TrimPrefix(data, byteOrderMark), &index, event.Lenient)
		for key, entry := range index {
			// A cron job's session is also listed under a longer key, for its run.
			if known := keys[string(entry.Session)]; known == "" || cmp.Or(cmp.Compare(len(key), len(known)), cmp.Compare(key, known)) < 0 {
				keys[string(entry.Session)] = key
			}
		}
	}
	return keys
}

// startOf returns the first bytes of a file, or nothing if it cannot be read.
func startOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // opening a pipe would wait
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	start := make([]byte, 2048)
	n, _ := io.ReadFull(file, start)
	return start[:n]
}

func trajectoryKey(path, session string) string {
	start := startOf(path)
	if gjson.GetBytes(start, "sessionId").Str != session {
		return ""
	}
	return gjson.GetBytes(start, "sessionKey").Str
}
