//go:build linux

package site

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/web"
)

// A Server is a running program.
type Server struct {
	Process
	Started time.Time
	cmd     *exec.Cmd
	ended   chan error
}

// Start runs cmd, and returns once it is ready.
func Start(cmd *exec.Cmd, ready func() bool) *Server {
	s := &Server{Started: time.Now(), cmd: cmd, ended: make(chan error, 1)}
	Check(cmd.Start())
	s.Process = Process(cmd.Process.Pid)
	go func() { s.ended <- cmd.Wait() }()
	Await(cmd.Path, time.Millisecond, func() bool {
		if len(s.ended) > 0 {
			Failf("%s has ended:\n%s", cmd, cmd.Stderr)
		}
		return ready()
	})
	return s
}

// Stop ends s as a service manager does, and returns what it logged.
func (s *Server) Stop() string {
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // if it has ended, its status says why
	checkExit(s.cmd, <-s.ended)
	return fmt.Sprint(s.cmd.Stderr)
}

// A Recorder is a running clawtrail serve.
type Recorder struct {
	*Server
	address web.Address
}

// Serve starts a recorder, and returns once it serves its dashboard.
func (s *Site) Serve() *Recorder {
	var r Recorder
	cmd := s.Command("serve")
	r.Server = Start(cmd, func() bool {
		r.address, _ = web.ReadAddress(home.Dir(s.Home)) // absent until then
		return r.address.PID == cmd.Process.Pid
	})
	return &r
}

// Ask makes a request of the dashboard, such as "GET /api/events", and copies the answer to out.
func (r *Recorder) Ask(request, body string, out io.Writer) error {
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, r.address.URL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+r.address.Token)
	return Do(req, out)
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}

// Do requires the answer to req to be 200, and copies it to out.
func Do(req *http.Request, out io.Writer) error {
	answer, err := client.Do(req)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(answer.Body) // the status is the news
		return fmt.Errorf("%s: %s: %s", req.URL, answer.Status, said)
	}
	_, err = io.Copy(out, answer.Body)
	return err
}

// Sent is what bench/live/send.mjs reports.
type Sent struct {
	Commands int64
	Seconds  float64 // until the last envelope was durable
}

// Send prepares the real plugin to send synthetic turns to the site's recorder.
func (s *Site) Send(seed uint64, args ...string) *exec.Cmd {
	return Node("send.mjs", append([]string{"--seed", fmt.Sprint(seed), home.Dir(s.Home).Ingest()}, args...)...)
}
