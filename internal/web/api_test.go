package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

func TestPagesGiveEachEventOnce(t *testing.T) {
	s := serve(t, newHome(t, "text"), home.Dashboard{}, "")
	type page struct {
		Items []struct {
			Action event.Action `json:"action"`
		} `json:"items"`
		Next any `json:"next"`
	}
	walk := func(path, resume string) (actions []event.Action) {
		for p := get[page](s, path); ; p = get[page](s, fmt.Sprint(path, resume, p.Next)) {
			for _, item := range p.Items {
				actions = append(actions, item.Action)
			}
			if p.Next == nil {
				return actions
			}
		}
	}
	for _, limit := range []int{1, 5, len(event.Actions)} {
		latest := walk(fmt.Sprint("/api/events?all=true&limit=", limit), "&before=")
		slices.Reverse(latest)
		if steps := walk(fmt.Sprint("/api/timeline?id=talk&action=*&limit=", limit), "&offset="); !slices.Equal(latest, event.Actions) || !slices.Equal(steps, event.Actions) {
			t.Errorf("in pages of %d:\n%v\n%v", limit, latest, steps)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	s := serve(t, newHome(t, "text"), home.Dashboard{}, "")
	for line, want := range map[string]string{
		"GET /api/events?persn=alice":                                            `400 unknown parameter \"persn\"`,
		"GET /api/events?since=soon":                                             "400 is not a time",
		"GET /api/events?limit=0":                                                "400 limit must be",
		"GET /api/events?before=x":                                               "400 before must be",
		"GET /api/events?search=%zz":                                             "400 escape",
		"GET /api/events?tz=Mars":                                                "400 unknown time zone",
		"GET /api/events?" + strings.Repeat("path=a&", maxValues+1):              "400 at most",
		"GET /api/tally?by=day":                                                  "400 is a grain",
		"GET /api/tally?grain=age":                                               "400 unknown grain",
		"GET /api/tally?since=0001-01-01&until=9999-01-01":                       `200 "grain":"year"`,
		"GET /api/timeline?id=absent":                                            "404 no event, run or session",
		"GET /api/event?id=talk":                                                 "400 of a session",
		"GET /api/export?format=pdf":                                             "400 unknown format",
		`POST /api/chart {"width":300,"height":99,"labels":["a"],"series":[[]]}`: "400 a chart is",
	} {
		code, words, _ := strings.Cut(want, " ")
		if status, body := s.send(s.owner, line); fmt.Sprint(status) != code || !strings.Contains(body, words) {
			t.Errorf("%s: %d %.200s", line, status, body)
		}
	}
}

func TestBarsAreToScale(t *testing.T) {
	shapes, err := (&chartOrder{Width: 400, Height: 200, Labels: []string{"a", "b"}, Series: [][]float64{{100, 200}, {0, 200}}}).draw()
	must(t, err)
	heights, labels := map[string][]int{}, ""
	for _, drawn := range shapes {
		var x, top, bottom int
		if _, err := fmt.Sscanf(strings.Join(strings.Fields(drawn.Path), " "), "M %d %d L %d %d L %d %d", &x, &top, &x, &top, &x, &bottom); err == nil && bottom > top {
			heights[drawn.Class] = append(heights[drawn.Class], bottom-top)
		}
		labels += " " + drawn.Text
	}
	lower, upper := heights["series-0"], heights["series-1"]
	if len(lower) != 2 || len(upper) != 1 || lower[1]/2 != lower[0] || upper[0] != lower[1] || strings.Join(strings.Fields(labels), " ") != "400 200 0 a b" {
		t.Errorf("heights %v, labels %q", heights, labels)
	}
}

func TestVerificationIsReusedAndFindsDamage(t *testing.T) {
	dir := newHome(t, "text")
	outcome := func(s *site) (v verification) {
		for v.At == 0 {
			time.Sleep(5 * time.Millisecond)
			v = get[standing](s, "/api/health").Verification
		}
		return v
	}
	s := serve(t, dir, home.Dashboard{}, "")
	if first, second := outcome(s), outcome(s); first.Error != "" || first.Records != int64(len(event.Actions)) || second != first || second.Running {
		t.Fatalf("%+v, then %+v", first, second)
	}
	s.stop()

	db, err := sqlite.OpenConn(dir.Path(ledger.FileName))
	must(t, err)
	must(t, sqlitex.Execute(db, `UPDATE totals SET prompts = 0`, nil))
	must(t, db.Close())
	s = serve(t, dir, home.Dashboard{}, "")
	if v := outcome(s); !strings.Contains(v.Error, "disagree") {
		t.Errorf("with altered totals: %+v", v)
	}
	status, metrics := s.send(s.owner, "GET /metrics")
	for _, want := range []string{"clawtrail_ledger_verified 0", `clawtrail_sink_backlog_records{sink="a\"b"} 7`, `clawtrail_checks{result="failed"} 1`,
		fmt.Sprint("clawtrail_ledger_records ", len(event.Actions))} {
		if status != http.StatusOK || !strings.Contains(metrics, "\n"+want+"\n") {
			t.Errorf("no %s in:\n%s", want, metrics)
		}
	}
}
