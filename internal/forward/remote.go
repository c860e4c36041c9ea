package forward

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/klauspost/compress/gzip"

	"github.com/clawtrail/clawtrail/internal/redact"
)

const (
	requestTime       = time.Minute
	longestRetryAfter = time.Hour
	maxAnswer         = 1 << 20
)

func (c *Config) tls(o *Origin) (*tls.Config, error) {
	config := &tls.Config{}
	if c.CAFile != "" {
		text, err := os.ReadFile(o.path(c.CAFile))
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(withoutBOM(text)) {
			return nil, errors.New("ca_file holds no certificate in PEM form")
		}
	}
	if c.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(o.path(c.CertFile), o.path(c.KeyFile))
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// secret returns what the setting name_file or name_env holds, if either is given. Its
// errors do not quote a setting, which may be the secret itself, put there by mistake.
func (o *Origin) secret(name, file, variable string) (string, error) {
	source, token := "the variable that "+name+"_env names", os.Getenv(variable)
	if file != "" {
		text, err := os.ReadFile(o.path(file))
		if fault, ok := errors.AsType[*fs.PathError](err); ok {
			return "", fmt.Errorf("reading %s_file: %w", name, fault.Err)
		}
		source, token = name+"_file", string(withoutBOM(text))
	} else if variable == "" {
		return "", nil
	}
	if token = strings.TrimSpace(token); token == "" {
		return "", fmt.Errorf("%s is empty, as the recorder sees it", source)
	} else if strings.ContainsFunc(token, unicode.IsControl) {
		return "", fmt.Errorf("%s must hold one line of plain text", source)
	}
	return token, nil
}

// A service is the HTTP side of a sink. It follows no redirect, and keeps credentials out of its errors.
type service struct {
	client  *http.Client
	address *url.URL
	token   string
	header  http.Header // for every request
	secrets []string
	zipper  *gzip.Writer
}

func newService(c *Config, o *Origin) (*service, error) {
	config, err := c.tls(o)
	if err != nil {
		return nil, err
	}
	token, err := o.secret("token", c.TokenFile, c.TokenEnv)
	if err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil) // never fails; load balancers keep a sender to one node by a cookie
	s := &service{address: c.address, token: token, header: http.Header{"User-Agent": {"clawtrail"}}, secrets: []string{token}}
	s.client = &http.Client{
		Timeout: requestTime, Jar: jar,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: 30 * time.Second,
			DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		},
	}
	for element := range strings.SplitSeq(c.address.Path, "/") {
		if len(element) >= 16 { // some services have a key in their URL
			s.secrets = append(s.secrets, element)
		}
	}
	return s, nil
}

// authorize sends the token as a user's password, in a header of its own, or else as a bearer's.
func (s *service) authorize(c *Config) {
	switch {
	case c.User != "":
		basic := base64.StdEncoding.EncodeToString([]byte(c.User + ":" + s.token))
		s.secrets = append(s.secrets, basic)
		s.header.Set("Authorization", "Basic "+basic)
	case c.TokenHeader != "":
		s.secrets = append(s.secrets, s.token[strings.LastIndexByte(s.token, ' ')+1:]) // behind a scheme
		s.header.Set(c.TokenHeader, s.token)
	case s.token != "":
		token := strings.TrimPrefix(s.token, "Bearer ")
		s.secrets = append(s.secrets, token)
		s.header.Set("Authorization", "Bearer "+token)
	}
}

func (s *service) Flush(context.Context) error {
	s.zipper = nil // a megabyte, which an idle sink does not need
	return nil
}

func (s *service) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

func (s *service) gzip(data []byte) []byte {
	packed := bytes.NewBuffer(make([]byte, 0, len(data)/8))
	if s.zipper == nil {
		s.zipper, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	s.zipper.Reset(packed)
	_, _ = s.zipper.Write(data) // memory takes every write
	s.zipper.Close()
	return packed.Bytes()
}

func (s *service) request(ctx context.Context, method string, to *url.URL, contentType string, body []byte) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, method, to.String(), bytes.NewReader(body))
	if err != nil {
		return nil, s.hide(err)
	}
	req.Header = s.header.Clone()
	req.Header.Set("Content-Type", contentType)
	return req, nil
}

// post sends body, compressed.
func (s *service) post(ctx context.Context, to *url.URL, contentType string, body []byte) (answer, error) {
	req, err := s.request(ctx, http.MethodPost, to, contentType, s.gzip(body))
	if err != nil {
		return answer{}, err
	}
	req.Header.Set("Content-Encoding", "gzip")
	return s.do(req)
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (a *answer) ok() bool { return a.status/100 == 2 }

func (s *service) do(req *http.Request) (answer, error) {
	resp, err := s.client.Do(req)
	if err != nil {
		return answer{}, s.hide(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return answer{}, s.hide(err)
	}
	return answer{resp.StatusCode, resp.Header, body}, nil
}

// failure describes an answer that is no success. said is the service's explanation.
func (s *service) failure(a answer, said string) *ServiceError {
	e := &ServiceError{Status: strings.TrimSpace(fmt.Sprint("HTTP ", a.status, " ", http.StatusText(a.status))), Said: s.scrub(said)}
	if a.status/100 == 3 {
		e.Said = "redirects are not followed, so give the final address as url"
	}
	e.TooLarge = a.status == http.StatusRequestEntityTooLarge
	e.Refused = e.TooLarge || a.status == http.StatusBadRequest || a.status == http.StatusUnprocessableEntity
	wait := a.header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(wait, 10, 32); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(wait); err == nil {
		e.RetryAfter = time.Until(at)
	}
	e.RetryAfter = min(e.RetryAfter, longestRetryAfter)
	e.Refused = e.Refused && e.RetryAfter <= 0
	return e
}

// hide returns a transport's error without the URL.
func (s *service) hide(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err
	}
	return errors.New(s.scrub(steady(err).Error()))
}

// steady drops the addresses from a network error, since the local port is new each time.
func steady(err error) error {
	if outer, ok := errors.AsType[*net.OpError](err); ok && outer.Source != nil {
		return outer.Err
	}
	return err
}

// scrub makes a short line, without credentials, of what a service said.
func (s *service) scrub(said string) string {
	for _, secret := range s.secrets {
		if secret != "" {
			said = strings.NewReplacer(secret, redact.Mask, url.QueryEscape(secret), redact.Mask).Replace(said)
		}
	}
	said = strings.Join(strings.FieldsFunc(redact.String(said), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	return strings.ToValidUTF8(said[:min(len(said), 200)], "")
}
