package forward

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/redact"
)

// Destinations lists the sinks. It is embedded in config.toml.
type Destinations struct {
	JSONL bool     `toml:"jsonl"` // short for a sink of that type with no other setting
	Sinks []Config `toml:"sink"`
	Fleet *Fleet   `toml:"fleet"`
}

// Config is one sink's settings. docs/sinks.md describes them.
type Config struct {
	Type        string          `toml:"type" setting:"plain"`
	Name        string          `toml:"name" setting:"plain"` // the cursor is kept under it
	Content     event.Retention `toml:"content"`
	SkipHistory bool            `toml:"skip_history"`
	Interval    Duration        `toml:"interval"`
	MaxBatch    Size            `toml:"max_batch"`
	MaxEvent    Size            `toml:"max_event"`

	Path          string `toml:"path"`
	RotateAt      Size   `toml:"rotate_at"`
	KeepFiles     int    `toml:"keep_files"`
	GroupReadable bool   `toml:"group_readable"`

	URL            string `toml:"url"`
	User           string `toml:"user"`
	TokenEnv       string `toml:"token_env"`
	TokenFile      string `toml:"token_file"`
	TokenHeader    string `toml:"token_header"`
	AllowPlaintext bool   `toml:"allow_plaintext"`
	CAFile         string `toml:"ca_file"`
	CertFile       string `toml:"cert_file"`
	KeyFile        string `toml:"key_file"`
	Index          string `toml:"index"`
	Region         string `toml:"region"`

	OtherURLs []string `toml:"other_urls"`
	Gateway   string   `toml:"gateway"`

	address *url.URL   // nil for a file
	nodes   []*url.URL // of a cluster
}

// A kind is a type of sink.
type kind struct {
	name     string
	open     func(*Config, *Origin) (Sink, error)
	schemes  []string // of its url, the secure one first; none for a file
	takes    []string // the settings that not every kind has
	interval time.Duration
	maxBatch Size
	maxEvent Size
}

var defaultInterval = Duration{time.Second}

var web = []string{"https", "http"}

var kinds = []kind{
	{name: "jsonl", open: openFile, takes: []string{"path", "rotate_at", "keep_files", "group_readable"}},
	{name: "otlp_logs", open: openLogs, schemes: web, takes: []string{"token_env", "token_file", "token_header", "user"}},
	{name: "otlp_traces", open: openTraces, schemes: web, takes: []string{"token_env", "token_file", "token_header", "user"}},
	{name: "hec", open: openHEC, schemes: web, takes: []string{"token_env", "token_file", "index"}},
	{name: "syslog", open: openSyslog, schemes: []string{"tls", "tcp"}, maxEvent: 8000},
	{name: "s3", open: openS3, schemes: web, takes: []string{"token_env", "token_file", "user", "region"},
		interval: time.Minute, maxBatch: 4 * humanize.MByte},
	{name: openSearch, open: openFleet, schemes: web, takes: []string{"token_env", "token_file", "user", "index", "other_urls", "gateway"},
		maxBatch: 4 * humanize.MByte},
}

var sinkName = regexp.MustCompile(`^[\w.-]+$`)

// Complete checks s, fills in the defaults, and adds the sink that JSONL stands for.
func (s *Destinations) Complete() error {
	if s.JSONL && !slices.ContainsFunc(s.Sinks, func(c Config) bool { return strings.EqualFold(c.Type, "jsonl") }) {
		s.Sinks = append(s.Sinks, Config{Type: "jsonl"})
	}
	for i := range s.Sinks {
		c := &s.Sinks[i]
		err := c.complete()
		for _, other := range s.Sinks[:i] {
			if err == nil && other.Name == c.Name {
				err = fmt.Errorf("another sink is named %q: give this one a name", c.Name)
			} else if err == nil && c.Path != "" && other.Path == c.Path {
				err = fmt.Errorf("sink %q has the same path", other.Name)
			}
		}
		if err != nil {
			return fmt.Errorf("sink %d: %w", i+1, err)
		}
	}
	if s.Fleet == nil {
		return nil
	}
	_, err := s.Fleet.config()
	return err
}

// Types lists the types of sink.
func Types() (names []string) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

func (c *Config) kind() (*kind, error) {
	if i := slices.Index(Types(), c.Type); i >= 0 {
		return &kinds[i], nil
	}
	return nil, fmt.Errorf("type must be one of %s, not %q", strings.Join(Types(), ", "), c.Type)
}

func (c *Config) complete() error {
	c.Type = strings.ToLower(strings.TrimSpace(c.Type))
	k, err := c.kind()
	if err != nil {
		return err
	}
	if stray := c.straySetting(k); stray != "" {
		return fmt.Errorf("a sink of type %s has no setting %s", c.Type, stray)
	}
	if c.Name = cmp.Or(c.Name, c.Type); !sinkName.MatchString(c.Name) {
		return fmt.Errorf("name may hold only letters, digits and _ . -, unlike %q", c.Name)
	}
	mode := redact.Settings{Content: c.Content}
	if err := mode.Validate(); err != nil {
		return err
	}
	c.Interval = cmp.Or(c.Interval, Duration{k.interval}, defaultInterval)
	c.MaxBatch = cmp.Or(c.MaxBatch, k.maxBatch, humanize.MByte)
	c.MaxEvent = min(cmp.Or(c.MaxEvent, k.maxEvent, c.MaxBatch), c.MaxBatch)
	switch {
	case c.MaxEvent < 2000 || c.MaxBatch > 64*humanize.MiByte:
		return errors.New("max_event and max_batch must lie between 2 kB and 64 MiB")
	case c.KeepFiles < 0:
		return errors.New("keep_files cannot be negative")
	case strings.HasPrefix(filepath.Base(c.Path), ledger.FileName):
		return errors.New("path names the ledger itself")
	case k.schemes == nil:
		c.Content, c.Path = cmp.Or(mode.Content, event.Redacted), cmp.Or(c.Path, defaultPath)
		c.RotateAt, c.KeepFiles = cmp.Or(c.RotateAt, 100*humanize.MByte), cmp.Or(c.KeepFiles, 5)
		return nil
	}
	c.Content = cmp.Or(mode.Content, event.Metadata)
	if err := c.checkRemote(k); err != nil || c.Type != openSearch {
		return err
	}
	return c.checkCluster(k)
}

// straySetting names a setting that c has and k does not take.
func (c *Config) straySetting(k *kind) (stray string) {
	local := k.schemes == nil
	for name, given := range map[string]bool{
		"path": c.Path != "", "rotate_at": c.RotateAt != 0, "keep_files": c.KeepFiles != 0, "group_readable": c.GroupReadable,
		"token_env": c.TokenEnv != "", "token_file": c.TokenFile != "", "token_header": c.TokenHeader != "",
		"user": c.User != "", "index": c.Index != "", "region": c.Region != "", "other_urls": len(c.OtherURLs) > 0, "gateway": c.Gateway != "",
		"url": local && c.URL != "", "ca_file": local && c.CAFile != "", "cert_file": local && c.CertFile != "",
	} {
		if given && !slices.Contains(k.takes, name) {
			stray = max(stray, name)
		}
	}
	return stray
}

// checkRemote never quotes the url, which may hold a secret.
func (c *Config) checkRemote(k *kind) error {
	u, err := url.Parse(strings.TrimSpace(c.URL))
	if err != nil || !slices.Contains(k.schemes, u.Scheme) || u.Hostname() == "" {
		return fmt.Errorf("url must be %s://HOST or %s://HOST, with or without a port", k.schemes[0], k.schemes[1])
	}
	c.address = u
	hasToken, secure := c.TokenEnv != "" || c.TokenFile != "", u.Scheme == k.schemes[0]
	switch {
	case strings.ContainsAny(c.URL, "@?#"):
		return errors.New("url cannot hold a user, a password or a query: give a credential with token_file or token_env")
	case c.TokenEnv != "" && c.TokenFile != "":
		return errors.New("give token_env or token_file, not both")
	case !hasToken && (c.Type == "hec" || c.User != "" || c.TokenHeader != ""):
		return errors.New("give the token with token_file or token_env")
	case c.Type == "s3" && hasToken && c.User == "":
		return errors.New("give the access key's id as user")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return errors.New("cert_file and key_file go together")
	case !secure && c.CAFile+c.CertFile != "":
		return fmt.Errorf("ca_file and cert_file need a url that starts with %s://", k.schemes[0])
	case !secure && (hasToken || c.Type == "s3") && !c.AllowPlaintext && !isLoopback(u.Hostname()):
		return errors.New("its credential would cross the network unencrypted: use https://, or set allow_plaintext = true")
	}
	return nil
}

func isLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host) // a name is the zero address
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Place says where the sink is, without any part of a URL that could be a secret.
func (c *Config) Place() string {
	if c.address == nil {
		return c.Path
	}
	return c.address.Scheme + "://" + c.address.Host
}

// Duration is written as in "30s".
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(strings.ToLower(strings.ReplaceAll(string(text), " ", "")))
	if err != nil || d.Duration < time.Millisecond {
		return fmt.Errorf(`%q is not a length of time such as "30s"`, text)
	}
	return nil
}

// Size is a number of bytes, written as in "100 MB".
type Size int

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || n > math.MaxInt {
		return fmt.Errorf(`%q is not a size such as "100 MB"`, text)
	}
	*s = Size(n)
	return nil
}
