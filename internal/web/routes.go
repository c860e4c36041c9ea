package web

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/report"
)

//go:embed page/*.html page/*.css page/*.svg page/*.js page/views/*.js
var page embed.FS

// policy lets the page load its own files and ask its own API. With no Trusted Types policy, no string can become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; worker-src 'none'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// views are the paths at which the page is served.
var views = []string{"/", "/activity", "/sessions", "/session", "/run", "/people", "/person", "/files", "/usage", "/findings", "/health", "/gateways"}

// A system's own table of types can be wrong, and a browser then refuses a module.
var contentTypes = map[string]string{".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}

// Routes returns what s serves, by pattern.
func (s *Server) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET /":           http.HandlerFunc(serveFile),
		"GET /healthz":    http.HandlerFunc(s.healthz),
		"GET /metrics":    s.signedIn(s.metrics),
		"GET /api/health": s.signedIn(s.health),
		"GET /api/export": s.signedIn(s.export),
		"POST /api/chart": s.signedIn(s.chart),
	}
	for path, a := range answers {
		routes["GET /api/"+path] = s.signedIn(func(r *request) error { return s.answer(r, a) })
	}
	return routes
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /api/", s.signedIn(func(*request) error { return &report.NotFoundError{Reason: "the API has no such path"} }))
	for pattern, handler := range s.Routes() {
		mux.Handle(pattern, handler)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		if s.ours(r) {
			mux.ServeHTTP(w, r)
		} else {
			http.Error(w, "this host or origin is not the dashboard's: see url under [dashboard] in the settings", http.StatusForbidden)
		}
	})
}

// ours reports whether r names this dashboard, and was not made by another
// site's page. Loopback passes on any port, so that a tunnel needs no setting.
func (s *Server) ours(r *http.Request) bool {
	host, origin := strings.ToLower(r.Host), r.Header.Get("Origin")
	_, public, _ := strings.Cut(s.Settings.URL, "://")
	if !home.IsLoopback((&url.URL{Host: host}).Hostname()) && (public == "" || host != public) {
		return false
	}
	return slices.Contains([]string{"", "http://" + host, "https://" + host, s.Settings.URL}, origin)
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path
	if slices.Contains(views, name) {
		name = "/index.html"
	}
	data, err := fs.ReadFile(page, "page"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(data) // the client may have gone
}

// A request has shown a token.
type request struct {
	*http.Request
	w      http.ResponseWriter
	access Access
	params url.Values
}

// signedIn takes the token from a header alone. A cookie would also go to every other port of the host.
func (s *Server) signedIn(serve func(*request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req := &request{Request: r, w: w}
		if scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			req.access = s.access(strings.TrimSpace(secret))
		}
		var err error
		if req.access != Content && req.access != Metadata {
			w.Header().Set("WWW-Authenticate", "Bearer")
			req.refuse(http.StatusUnauthorized, "a valid token is needed: 'clawtrail open' signs in")
		} else if req.params, err = url.ParseQuery(r.URL.RawQuery); err != nil {
			req.refuse(http.StatusBadRequest, err.Error())
		} else if err := serve(req); err != nil {
			req.fail(err)
		}
	})
}

func (r *request) reply(value any) error {
	text, err := json.Marshal(value, event.Lenient)
	if err == nil {
		r.w.Header().Set("Content-Type", "application/json")
		_, _ = r.w.Write(append(event.SafeJSON(text), '\n')) // the client may have gone
	}
	return err
}

func (r *request) refuse(status int, reason string) {
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(status)
	_ = r.reply(map[string]string{"error": reason}) // a string can be encoded
}

func (r *request) fail(err error) {
	_, wrong := errors.AsType[*report.InputError](err)
	_, absent := errors.AsType[*report.NotFoundError](err)
	switch {
	case wrong:
		r.refuse(http.StatusBadRequest, err.Error())
	case absent:
		r.refuse(http.StatusNotFound, err.Error())
	case errors.Is(err, report.ErrContent):
		r.refuse(http.StatusForbidden, "this token reads metadata only: "+report.ErrContent.Error())
	case errors.Is(err, errBusy):
		r.refuse(http.StatusServiceUnavailable, err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		r.refuse(http.StatusServiceUnavailable, "the question took too long: narrow it, or ask on the command line")
	default:
		r.refuse(http.StatusInternalServerError, r.explain(err))
	}
}

// explain says what went wrong, to a reader of content. An error can quote a record or name a path.
func (r *request) explain(err error) string {
	if r.access == Content {
		return err.Error()
	}
	return "the ledger could not be read or checked: its owner can see why"
}
