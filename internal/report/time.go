package report

import (
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones work on a machine without a database of them
)

// ParseZone returns the time zone with that name, or the local one for none.
func ParseZone(name string) (*time.Location, error) {
	switch name = strings.TrimSpace(name); strings.ToLower(name) {
	case "", "local":
		return time.Local, nil
	case "utc":
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, badInput("unknown time zone %q: write a name such as Europe/Berlin, America/New_York or UTC", name)
	}
	return zone, nil
}

var (
	agePart   = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([A-Z]+) ?`)
	twoOrders = regexp.MustCompile(`^\d\d?[-/.]\d\d?([-/.]\d{2,4})?\b`)
	slashDate = regexp.MustCompile(`^(\d{4})[/.](\d\d?)[/.]`)
)

const day = 24 * time.Hour

var units = map[string]time.Duration{
	"S": time.Second, "SEC": time.Second, "SECOND": time.Second,
	"M": time.Minute, "MIN": time.Minute, "MINUTE": time.Minute,
	"H": time.Hour, "HR": time.Hour, "HOUR": time.Hour,
	"D": day, "DAY": day, "W": 7 * day, "WEEK": 7 * day,
}

// ParseTime reads a time as people type it, in the zone of now. A day or a
// month lasts from start to end; for an instant the two are equal.
func ParseTime(typed string, now time.Time) (start, end time.Time, err error) {
	text := strings.ToUpper(strings.Join(strings.Fields(typed), " "))
	if text == "NOW" {
		return now, now, nil
	}
	if age, ok := parseAge(text); ok {
		return now.Add(-age), now.Add(-age), nil
	}
	today := now.Format(time.DateOnly)
	yesterday := time.Date(now.Year(), now.Month(), now.Day()-1, 12, 0, 0, 0, time.UTC).Format(time.DateOnly)
	text = strings.NewReplacer("TODAY", today, "YESTERDAY", yesterday, " UTC", "Z").Replace(text)
	if colon := strings.Index(text, ":"); colon == 1 || colon == 2 {
		text = today + " " + text
	}
	text = slashDate.ReplaceAllString(text, "$1-$2-")

	for layout, length := range map[string][2]int{"2006-1": {1, 0}, "2006-1-2": {0, 1}, "2 Jan 2006": {0, 1}, "2 January 2006": {0, 1},
		"Jan 2 2006": {0, 1}, "January 2 2006": {0, 1}} {
		if date, err := time.Parse(layout, strings.ReplaceAll(text, ",", "")); err == nil {
			return midnight(date, now.Location()), midnight(date.AddDate(0, length[0], length[1]), now.Location()), nil
		}
	}
	text = strings.ReplaceAll(strings.Replace(strings.Replace(text, "T", " ", 1), " ", "T", 1), " ", "")
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if t, err := time.ParseInLocation("2006-1-2T"+clock+zone, text, now.Location()); err == nil {
				return t, t, nil
			}
		}
	}
	if twoOrders.MatchString(text) {
		return start, end, badInput("%q could start with the day or the month: write the year first, as in %s", typed, today)
	}
	return start, end, badInput("%q is not a time: write an age (30m, 2h, 7d, 4w), today, yesterday, %s, or %s 14:30", typed, today, today)
}

// midnight returns the first instant of date in zone, also where the clocks skip 00:00.
func midnight(date time.Time, zone *time.Location) time.Time {
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	if t.Day() != date.Day() {
		_, t = t.ZoneBounds()
	}
	return t
}

func parseAge(text string) (age time.Duration, ok bool) {
	const oldest = 100 * 365 * day
	for text = strings.TrimSuffix(text, " AGO"); text != ""; {
		part := agePart.FindStringSubmatch(text)
		if part == nil {
			return 0, false
		}
		unit, known := units[part[2]]
		if !known && len(part[2]) > len("MS") {
			unit, known = units[strings.TrimSuffix(part[2], "S")]
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern admits only numbers
		age, text, ok = time.Duration(min(float64(age)+count*float64(unit), float64(oldest))), text[len(part[0]):], true
		if !known {
			return 0, false
		}
	}
	return age, ok
}
