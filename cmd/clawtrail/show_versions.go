package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json/v2"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

// versions prints the first version of an event in full, and what each later one changed.
func (t *timeline) versions(s report.Step, asJSON bool) error {
	records, err := t.reader.Versions(s.Sequence)
	var before map[string]string
	for i, record := range records {
		switch {
		case asJSON && record.Event == nil:
		case asJSON:
			err = printJSON(t.out, record.Event)
		default:
			t.versionHeading(i, len(records), record)
			if record.Event != nil {
				before = t.changes(before, record.Event)
			}
		}
	}
	return err
}

func (t *timeline) versionHeading(i, count int, record ledger.Record) {
	about := "erased"
	if e := record.Event; e != nil {
		about = t.Local(record.Recorded).Format("2006-01-02 15:04:05.000 MST") + ", seen by " + strings.Join(e.Evidence.Sources.Names(), " and ")
	}
	if i > 0 {
		fmt.Fprintln(t.out)
	}
	fmt.Fprintf(t.out, "%s%srecord %d, %s\n", t.out.paint(fmt.Sprintf("Version %d of %d", i+1, count), bold), gutter, record.Sequence, about)
}

// changes prints the fields in which e differs from those before it, and returns its own.
func (t *timeline) changes(before map[string]string, e *event.Event) map[string]string {
	data, _ := json.Marshal(e, event.Lenient) // it was just decoded
	fields := map[string]string{}
	flatten(fields, "", gjson.ParseBytes(data))
	delete(fields, "sequence")
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(fields))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was, now := before[name], fields[name]
		if was != now && was != "" {
			fmt.Fprintln(t.out, t.out.paint("  - "+safe(name+": "+was), red))
		}
		if was != now && now != "" {
			fmt.Fprintln(t.out, t.out.paint("  + "+safe(name+": "+now), green))
		}
	}
	return fields
}

// flatten puts the JSON of each value below an object into fields, by its dotted name.
func flatten(fields map[string]string, prefix string, object gjson.Result) {
	for name, value := range object.ForEach {
		if path := prefix + name.Str; value.IsObject() && path != "raw.openclaw" && path != "gen_ai.tool.call.arguments" {
			flatten(fields, path+".", value)
		} else {
			fields[path] = value.Raw
		}
	}
}

// noteVersions says how to see the earlier versions of e, if it has any.
func (t *timeline) noteVersions(e *event.Event) error {
	if t.reader == nil {
		return nil
	}
	records, err := t.reader.Versions(e.Sequence)
	if earlier := int64(len(records) - 1); earlier > 0 {
		t.out.note("For %s: clawtrail show %s --versions", report.Count(earlier, "earlier version"), e.Info.ID.Short())
	}
	return err
}
