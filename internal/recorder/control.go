package recorder

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Job is work for whoever holds the ledger. It travels as JSON, and so do its
// reports, of type R. A job must stop soon after its context ends, and be safe to run again.
type Job[R any] interface {
	Name() string
	Run(ctx context.Context, r *Recorder, report func(R)) error
}

type handler func(ctx context.Context, r *Recorder, args jsontext.Value, report func(any)) error

// jobs lists what the control socket can be asked.
var jobs = handlers(
	handle[statusJob],
	handle[otlpJob],
	handle[Sync],
	handle[Prune],
	handle[Erase],
	handle[Reindex],
	handle[FinishRestore],
)

func handlers(all ...func() (string, handler)) map[string]handler {
	byName := map[string]handler{}
	for _, entry := range all {
		name, h := entry()
		byName[name] = h
	}
	return byName
}

func handle[J Job[R], R any]() (string, handler) {
	return (*new(J)).Name(), func(ctx context.Context, r *Recorder, args jsontext.Value, report func(any)) error {
		var job J
		if err := json.Unmarshal(args, &job); err != nil {
			return err
		}
		return job.Run(ctx, r, func(value R) { report(value) })
	}
}

// yieldJob asks a command to give up the ledger. A recorder refuses.
const yieldJob = "yield"

var (
	errNobody  = errors.New("no recorder is running")
	errYielded = errors.New("a recorder has started")
)

type request struct {
	Job  string         `json:"job"`
	Args jsontext.Value `json:"args,omitzero"`
}

type reply struct {
	Report jsontext.Value `json:"report,omitzero"`
	Done   bool           `json:"done,omitzero"`
	Error  string         `json:"error,omitzero"`
}

// Run has job done by the running recorder. If there is none it does the job
// itself, and hands it over should a recorder start meanwhile.
func Run[R any](ctx context.Context, o Options, job Job[R], report func(R)) error {
	for patience := time.Now().Add(5 * time.Second); ; {
		err := askFor(ctx, o.Home, job, report)
		if errors.Is(err, errNobody) {
			err = runHere(ctx, o, job, report)
		}
		pause := 50 * time.Millisecond
		if errors.Is(err, errYielded) {
			pause, patience = 10*pause, time.Now().Add(time.Minute)
		} else if !errors.Is(err, ledger.ErrLocked) || time.Now().After(patience) {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func runHere[R any](ctx context.Context, o Options, job Job[R], report func(R)) (err error) {
	r, err := Open(o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	control, err := home.Listen(ctx, o.Home.Control())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var listening sync.WaitGroup
	defer listening.Wait()
	defer cancel(nil)
	listening.Go(func() {
		accept(ctx, control, func(_ context.Context, conn net.Conn) {
			// Any other request goes unanswered, as if nobody were here.
			if req, err := readRequest(conn); err == nil && req.Job == yieldJob {
				_ = writeLine(conn, reply{Done: true}) // the recorder asks again if need be
				cancel(errYielded)
			}
		})
	})
	if err = job.Run(ctx, r, report); err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func readRequest(conn net.Conn) (req request, err error) {
	// The line's end is read too, so that the next read waits for the hang-up.
	line, err := bufio.NewReader(conn).ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &req)
	}
	return req, err
}

func (r *Recorder) serveControl(ctx context.Context, conn net.Conn) {
	req, err := readRequest(conn)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = conn.Read(make([]byte, 1)) // returns when the command hangs up
		cancel()
	}()
	done := reply{Done: true}
	if h := jobs[req.Job]; h == nil {
		done.Error = fmt.Sprintf("the running recorder does not do %q: restart it if clawtrail was upgraded", req.Job)
	} else if err := h(ctx, r, req.Args, func(value any) {
		report, err := json.Marshal(value, event.Lenient)
		if err != nil || writeLine(conn, reply{Report: report}) != nil {
			cancel()
		}
	}); err != nil {
		done.Error = err.Error()
	}
	if ctx.Err() == nil || done.Error == "" {
		_ = writeLine(conn, done) // the command may have gone
	}
}

// askFor returns errNobody if no recorder saw the job through.
func askFor[R any](ctx context.Context, dir home.Dir, job Job[R], report func(R)) error {
	args, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return ask(ctx, dir, request{job.Name(), args}, func(encoded jsontext.Value) error {
		var value R
		if err := json.Unmarshal(encoded, &value); err != nil {
			return err
		}
		report(value)
		return nil
	})
}

func ask(ctx context.Context, dir home.Dir, req request, report func(jsontext.Value) error) error {
	conn, err := home.Dial(ctx, dir.Control())
	if err != nil {
		return cmp.Or(ctx.Err(), errNobody)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	err = writeLine(conn, req)
	for replies := jsontext.NewDecoder(conn); err == nil; {
		var next reply
		switch err = json.UnmarshalDecode(replies, &next); {
		case err != nil:
		case next.Error != "":
			return errors.New(next.Error)
		case next.Done:
			return nil
		default:
			if err := report(next.Report); err != nil {
				return err
			}
		}
	}
	return cmp.Or(ctx.Err(), errNobody)
}
