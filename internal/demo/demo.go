// Package demo fills a home with a synthetic history. The history takes the
// paths of a real one: the ingest socket, and then a sync of its stores.
package demo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"time"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/openclaw/synthetic"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// Label says what the history is. It also heads the home's settings.
const Label = "This is synthetic sample history: its people, models and prices are made up, and none of its commands ever ran."

//go:embed story.yaml
var storyText []byte

type story struct {
	People    map[string][]synthetic.Person
	Models    []synthetic.Model // only named here, for the scenes to refer to
	Installed int               // days ago
	Scenes    []scene
}

type scene struct {
	synthetic.Turn `yaml:",inline"`
	// It is played at a time of day on each of Days, or on every day from the first to the second of Daily, counted
	// back from today. Or it is played once, Ago before the present.
	Days, Daily []int
	At, Ago     time.Duration
	Dropped     bool // the plugin's queue is full
}

// Load records the history, up to now, in the new home dir. It returns the options of a recorder for that home.
func Load(ctx context.Context, dir home.Dir, now time.Time) (o recorder.Options, err error) {
	var s story
	decoder := yaml.NewDecoder(bytes.NewReader(storyText))
	decoder.KnownFields(true)
	if err := decoder.Decode(&s); err != nil {
		return o, err
	}
	o = recorder.Options{Home: dir, Log: slog.New(slog.DiscardHandler)}
	if o.Gateway, err = openclaw.Locate("", dir.Path("openclaw"), func(name string) string { return map[string]string{"HOME": string(dir)}[name] }); err != nil {
		return o, err
	}
	gateway := s.play(now)
	if err := errors.Join(s.configure(dir), Record(ctx, o, gateway.Envelopes()), gateway.Store(o.Gateway.StateDir)); err != nil {
		return o, err
	}
	return o, recorder.Run(ctx, o, recorder.Sync{}, func(recorder.SyncReport) {})
}

func (s *story) play(now time.Time) *synthetic.Gateway {
	type showing struct {
		at time.Time
		*scene
	}
	var showings []showing
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	for i := range s.Scenes {
		scene := &s.Scenes[i]
		days := scene.Days
		if len(scene.Daily) == 2 {
			for day := scene.Daily[0]; day >= scene.Daily[1]; day-- {
				days = append(days, day)
			}
		}
		for _, day := range days {
			// The last hour is left to the scenes that count back from the present.
			if at := today.AddDate(0, 0, -day).Add(scene.At); now.Sub(at) > time.Hour {
				showings = append(showings, showing{at, scene})
			}
		}
		if scene.Ago != 0 {
			showings = append(showings, showing{now.Add(-scene.Ago), scene})
		}
	}
	slices.SortStableFunc(showings, func(a, b showing) int { return a.at.Compare(b.at) })

	gateway := synthetic.New("/srv/harbor")
	for _, showing := range showings {
		if showing.Dropped {
			gateway.Plugin = synthetic.Dropping
		} else if showing.at.After(today.AddDate(0, 0, -s.Installed)) {
			gateway.Plugin = synthetic.Sending
		}
		gateway.Play(event.At(showing.at), &showing.Turn)
	}
	return gateway
}

// configure writes settings that join each person's ids.
func (s *story) configure(dir home.Dir) error {
	people := map[string][]string{}
	for name, ids := range s.People {
		for _, p := range ids {
			people[name] = append(people[name], p.Channel+":"+p.ID)
		}
	}
	text, err := toml.Marshal(map[string]any{"people": people})
	return cmp.Or(err, os.WriteFile(dir.Path(home.SettingsName), append([]byte("# "+Label+"\n"), text...), 0o600))
}

// Record runs a recorder for as long as it takes to send it lines, a handshake and its envelopes.
func Record(ctx context.Context, o recorder.Options, lines [][]byte) error {
	serving, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		served <- recorder.Serve(serving, o)
		stop()
	}()
	err := send(serving, o.Home, lines)
	stop()
	return cmp.Or(<-served, ctx.Err(), err)
}

func send(ctx context.Context, dir home.Dir, lines [][]byte) error {
	var conn net.Conn
	for conn == nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		time.Sleep(2 * time.Millisecond)
		conn, _ = home.Dial(ctx, dir.Ingest()) // it fails until the recorder listens
	}
	defer conn.Close()
	go fmt.Fprintf(conn, "%s\n", bytes.Join(lines, []byte("\n")))
	answer, last := "", fmt.Sprintf(`{"ack":%d}`, len(lines)-1)
	for answers := bufio.NewScanner(conn); answers.Scan(); {
		if answer = answers.Text(); answer == last {
			return nil
		}
	}
	return fmt.Errorf("the recorder hung up after %s", answer)
}
