package event

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"
	"github.com/google/go-cmp/cmp"
)

func TestTimeIsWrittenToTheMillisecond(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		at := Time(946684800000 + random.Int64N(6e12))
		var back Time
		if want := at.Std().Format("2006-01-02T15:04:05.000Z"); at.String() != want || back.UnmarshalText([]byte(want)) != nil || back != at {
			t.Fatalf("%d is written as %s and read as %d, want %s", at, at, back, want)
		}
	}
}

func TestIDsKeepTheirPartsApart(t *testing.T) {
	at := At(time.Date(2027, 1, 2, 3, 4, 5, 6e6, time.UTC))
	id := NewID(at, "ab", "c")
	if id == NewID(at, "a", "bc") || id == NewID(at+1, "ab", "c") || id.Part("x") == id.Part("y") {
		t.Error("different actions share an id")
	}
	if id.Anchor() != at || id.Part("x").Anchor() != at {
		t.Errorf("the anchor is %s, want %s", id.Anchor(), at)
	}
}

func parse(t *testing.T, text string) *Event {
	t.Helper()
	var e Event
	if err := json.Unmarshal([]byte(text), &e, json.RejectUnknownMembers(true)); err != nil {
		t.Fatal(err)
	}
	return &e
}

func TestMerge(t *testing.T) {
	const (
		ran    = `"event":{"action":"command.executed"}`
		plugin = `"evidence":{"sources":["plugin"]}`
		poll   = `"evidence":{"sources":["poll"]}`
		both   = `"evidence":{"sources":["plugin","poll"]}`
	)
	for name, test := range map[string]struct {
		earlier, later, want string
		ordered              bool
	}{
		"the stronger source wins and the weaker fills in": {
			earlier: ran + `,"command":{"command":"raw"},` + plugin,
			later:   ran + `,"command":{"command":"***","exit_code":0},` + poll,
			want:    ran + `,"command":{"command":"raw","exit_code":0},` + both,
		},
		"two people are never blended": {
			earlier: ran + `,"sender":{"id":"1","basis":"run"},` + plugin,
			later:   ran + `,"sender":{"id":"2","name":"Bob","basis":"run"},` + poll,
			want:    ran + `,"sender":{"id":"1","basis":"run"},` + both,
		},
		"an ambiguous turn gains no id": {
			earlier: ran + `,"sender":{"basis":"ambiguous"},` + plugin,
			later:   ran + `,"sender":{"id":"2","basis":"run"},` + poll,
			want:    ran + `,"sender":{"basis":"ambiguous"},` + both,
		},
		"a stated sender beats a derived one": {
			earlier: ran + `,"sender":{"id":"1","basis":"message"},` + plugin,
			later:   ran + `,"sender":{"id":"2","basis":"native"},` + poll,
			want:    ran + `,"sender":{"id":"2","basis":"native"},` + both,
		},
		"a real result supersedes a derived one": {
			earlier: `"event":{"action":"tool.completed","outcome":"unknown"},"turn":{"id":"r"},
				"evidence":{"sources":["plugin"],"attestation":"derived","recovery":"x","missing":{"outcome":"unknown"}}`,
			later: `"event":{"action":"command.executed","outcome":"failed"},` + poll,
			want:  `"event":{"action":"command.executed","outcome":"failed"},"turn":{"id":"r"},` + poll,
		},
		"tokens never change": {
			earlier: ran + `,"gen_ai":{"usage":{"output_tokens":5}},` + poll,
			later:   ran + `,"gen_ai":{"usage":{"output_tokens":7,"input_tokens":1}},` + plugin,
			want:    ran + `,"gen_ai":{"usage":{"output_tokens":5}},` + both,
			ordered: true,
		},
		"text withheld once stays withheld": {
			earlier: ran + `,"content":{"retention":"metadata","hash":"a"},` + poll,
			later:   ran + `,"command":{"command":"secret"},"file":{"path":"p"},"content":{"retention":"redacted","hash":"b"},` + plugin,
			want:    ran + `,"content":{"retention":"metadata","hash":"a"},` + both,
			ordered: true,
		},
		"a later success drops the earlier failure": {
			earlier: `"event":{"action":"turn.completed","outcome":"failed"},"severity":"high","error":{"type":"x"},` + plugin,
			later:   `"event":{"action":"turn.completed","outcome":"succeeded"},` + plugin,
			want:    `"event":{"action":"turn.completed","outcome":"succeeded"},` + plugin,
			ordered: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b, want := parse(t, "{"+test.earlier+"}"), parse(t, "{"+test.later+"}"), parse(t, "{"+test.want+"}")
			if diff := cmp.Diff(want, Merge(a, b)); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff(want, Merge(b, a)); diff != "" && !test.ordered {
				t.Errorf("in the other order: %s", diff)
			}
			if !cmp.Equal(a, parse(t, "{"+test.earlier+"}")) || !cmp.Equal(b, parse(t, "{"+test.later+"}")) {
				t.Error("an argument was modified")
			}
		})
	}
}
