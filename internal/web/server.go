// Package web serves the dashboard: a page that is embedded in the binary, and
// the read-only JSON API behind it, which docs/api.md describes.
package web

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/report"
)

// These bound what the dashboard can take from the recorder that it runs in.
const (
	maxConnections = 128
	maxQueries     = 4
	maxExports     = 1
	queryTime      = 30 * time.Second
	stallTime      = 30 * time.Second // for a client to take what is written
	listenAgain    = 15 * time.Second
)

// Options says what a dashboard shows.
type Options struct {
	Home     home.Dir
	Settings home.Dashboard
	Log      *slog.Logger // never gets a token
	Notice   string       // shown on every page

	// Names returns the people and the prices as they are set now.
	Names func() (report.People, report.Prices, error)
	// Checks returns the rows of clawtrail status.
	Checks func(context.Context) ([]Check, error)
	// Recording reports whether this process's recorder holds the ledger, can write it, and answers.
	Recording func(context.Context) bool
	// Listening is told the link that signs the owner in.
	Listening func(link string)
	// Fleet, for ServeFleet, runs use with the fleet that is shown in place of the home's ledger.
	Fleet func(ctx context.Context, use func(*fleet.Reader) error) error
}

// Server is a dashboard.
type Server struct {
	Options
	owner string // a token that ends with the process

	queries, exports chan struct{} // hold one value for each that is running
	checks           recent[[]Check]
	recording        recent[bool]
	verifier         verifier
}

// New returns a dashboard that is not listening yet.
func New(o Options) *Server {
	return &Server{Options: o, owner: rand.Text(), queries: make(chan struct{}, maxQueries), exports: make(chan struct{}, maxExports),
		verifier: verifier{wanted: make(chan struct{}, 1)}}
}

// Serve serves from when the recorder has started until ctx ends.
// While it cannot listen, it says so once and keeps trying.
func (s *Server) Serve(ctx context.Context) {
	for pause := 10 * time.Millisecond; !s.Recording(ctx); pause = min(pause*5/4, time.Second) {
		if !wait(ctx, pause) {
			return
		}
	}
	var verifying sync.WaitGroup
	defer verifying.Wait()
	verifying.Go(func() { s.verifier.run(ctx, s.Home) })

	for last := ""; ; {
		if err := s.listenAndServe(ctx); ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			s.Log.Error("the dashboard is not served; recording goes on", "error", err)
			_ = writeAddress(s.Home, Address{PID: os.Getpid(), Error: last}) // the log has said it
		}
		if !wait(ctx, listenAgain) {
			_ = os.Remove(s.Home.Path(addressName)) // one that is left behind names a process that has gone
			_ = os.Remove(s.Home.Path(signInName))
			return
		}
	}
}

// wait reports whether d passed before ctx ended.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s *Server) listenAndServe(ctx context.Context) error {
	listener, url, err := s.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	address := Address{PID: os.Getpid(), URL: url, Token: s.owner}
	if s.Fleet == nil {
		if err := writeAddress(s.Home, address); err != nil {
			return err
		}
		s.Log.Info("serving the dashboard; 'clawtrail open' signs in", "url", url)
	}
	s.Listening(address.Link())

	var open atomic.Int64
	var connections sync.WaitGroup
	defer connections.Wait()
	server := &http.Server{
		Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadTimeout: 10 * time.Second, WriteTimeout: queryTime + stallTime, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
		// Anybody on the machine can cause its complaints, and they would fill the gateway's log.
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
		ConnState: func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				if connections.Add(1); open.Add(1) > maxConnections {
					conn.Close()
				}
			case http.StateClosed:
				open.Add(-1)
				connections.Done()
			default:
			}
		},
		Protocols: new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true) // one request a connection at a time, so that their number bounds the requests
	defer server.Close()
	defer context.AfterFunc(ctx, func() { server.Close() })()
	return server.Serve(listener)
}

// listen also returns the URL for browsers.
func (s *Server) listen() (listener net.Listener, url string, err error) {
	var secure *tls.Config
	if s.Settings.TLSCert != "" {
		secure = &tls.Config{GetCertificate: s.certificate}
		if _, err := s.certificate(nil); err != nil {
			return nil, "", fmt.Errorf("reading tls_cert and tls_key: %w", err)
		}
	}
	port := s.Home.DashboardPort()
	if s.Fleet != nil {
		port++ // the home's own is its recorder's
	}
	if s.Settings.Listen != "" {
		listener, err = net.Listen("tcp", s.Settings.Listen)
	} else if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err != nil {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, "", err
	}
	if url = "http://" + listener.Addr().String(); secure != nil {
		listener, url = tls.NewListener(listener, secure), "https://"+listener.Addr().String()
	}
	if s.Settings.URL != "" {
		url = s.Settings.URL
	}
	return listener, url, nil
}

// certificate reads the files each time, so that a renewed certificate needs no restart.
func (s *Server) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	inHome := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return s.Home.Path(path)
	}
	pair, err := tls.LoadX509KeyPair(inHome(s.Settings.TLSCert), inHome(s.Settings.TLSKey))
	return &pair, err
}

var errBusy = errors.New("the dashboard is busy: try again")

// acquire waits for one of slots.
func acquire(ctx context.Context, slots chan struct{}) (release func(), err error) {
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, nil
	case <-ctx.Done():
		return nil, errBusy
	}
}
