package web

import (
	"bufio"
	"cmp"
	"io"
	"net/http"
	"time"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

// export streams every match. It holds no snapshot of the ledger while the client reads.
func (s *Server) export(r *request) error {
	format := cmp.Or(r.params.Get("format"), "jsonl")
	contentType, known := map[string]string{"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}[format]
	if !known {
		return badInput("unknown format %q: choose from jsonl, csv", format)
	}
	r.w.Header().Set("Content-Type", contentType)
	client := &steadyWriter{w: r.w}
	out := bufio.NewWriterSize(client, 64<<10)
	err := s.read(r.Context(), s.exports, r, []string{"format"}, func(r *reading) error {
		if format == "csv" {
			_, err := r.WriteCSV(struct{ io.Writer }{out}, r.query) // which would otherwise flush out itself
			return err
		}
		return r.Batches(r.query, func(batch []ledger.Found) error { return report.WriteJSON(out, batch) })
	})
	if err == nil {
		err = out.Flush()
	}
	if err != nil && client.begun {
		panic(http.ErrAbortHandler) // a part must not pass for the whole
	}
	return err
}

// A steadyWriter writes for as long as the client keeps reading.
type steadyWriter struct {
	w     http.ResponseWriter
	begun bool
}

func (s *steadyWriter) Write(data []byte) (int, error) {
	s.begun = true
	if err := http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(stallTime)); err != nil {
		return 0, err
	}
	return s.w.Write(data)
}
