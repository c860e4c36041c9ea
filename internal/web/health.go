package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

const recentLife = 3 * time.Second

// Check is a row of clawtrail status. Its detail and next steps may name paths, or quote an error.
type Check struct {
	Section string   `json:"section"`
	Name    string   `json:"name"`
	Result  Result   `json:"result"`
	State   string   `json:"state"`
	Detail  string   `json:"detail,omitzero"`
	Backlog *int64   `json:"backlog,omitzero"`
	Next    []string `json:"next,omitempty"`
}

// Result is what a check came to.
type Result string

// The results.
const (
	OK      Result = "ok"
	Info    Result = "info" // neither right nor wrong
	Warning Result = "warning"
	Failed  Result = "failed"
)

// A recent value is found by one request, and serves all others for a moment.
type recent[T any] struct {
	mu    sync.Mutex
	at    time.Time
	value T
	err   error
}

func (c *recent[T]) get(ctx context.Context, find func(context.Context) (T, error)) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.at) > recentLife {
		c.value, c.err = find(context.WithoutCancel(ctx))
		c.at = time.Now()
	}
	return c.value, c.err
}

// A standing is the state of the recorder and its ledger.
type standing struct {
	Access       Access       `json:"access"`
	Notice       string       `json:"notice,omitzero"`
	Records      int64        `json:"records"`
	Checkpoint   string       `json:"checkpoint"`
	Checks       []Check      `json:"checks"`
	Verification verification `json:"verification"`
}

func (s *Server) standing(ctx context.Context, access Access) (*standing, error) {
	checks, err := s.checks.get(ctx, s.Checks)
	if err != nil {
		return nil, err
	}
	now := &standing{Access: access, Notice: s.Notice, Checks: slices.Clone(checks)}
	for i := range now.Checks {
		if c := &now.Checks[i]; access != Content {
			if c.Detail, c.Next = "", nil; strings.ContainsAny(c.Name, `/\`) {
				c.Name = "store"
			}
		}
	}
	reader, err := ledger.Open(string(s.Home))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	checkpoint, err := reader.Checkpoint()
	if now.Checkpoint = string(checkpoint); err == nil {
		now.Records, err = reader.Size()
	}
	return now, err
}

func (s *Server) health(r *request) error {
	if s.Fleet != nil {
		return r.reply(map[string]any{"access": r.access, "fleet": true})
	}
	now, err := s.standing(r.Context(), r.access)
	if err != nil {
		return err
	}
	s.verifier.refresh()
	if now.Verification = s.verifier.latest(); now.Verification.err != nil {
		now.Verification.Error = r.explain(now.Verification.err)
	}
	return r.reply(now)
}

// healthz needs no token, so it says one word.
func (s *Server) healthz(w http.ResponseWriter, r *http.Request) {
	if ok, _ := s.recording.get(r.Context(), func(ctx context.Context) (bool, error) { return s.Recording(ctx), nil }); ok {
		fmt.Fprintln(w, "ok")
	} else {
		http.Error(w, "failing", http.StatusServiceUnavailable)
	}
}
