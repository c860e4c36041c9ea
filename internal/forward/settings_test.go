package forward

import (
	"strings"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
)

// These are only parsed. Nothing connects to the addresses in them.
func TestBadSettings(t *testing.T) {
	for settings, want := range map[string]string{
		"type = 'kafka'": "type must be one of jsonl, ",
		"type = 'jsonl'\n[[sink]]\ntype = 'jsonl'":                           "sink 2: another sink is named",
		"type = 'jsonl'\n[[sink]]\ntype = 'jsonl'\nname = 'b'":               "has the same path",
		"type = 'jsonl'\nname = 'a b'":                                       "name may hold only",
		"type = 'jsonl'\ncontent = 'full'":                                   "content must be",
		"type = 'jsonl'\ninterval = 'soon'":                                  "not a length of time",
		"type = 'jsonl'\nrotate_at = 'big'":                                  "not a size",
		"type = 'jsonl'\nmax_batch = '1 GB'":                                 "between 2 kB and 64 MiB",
		"type = 'jsonl'\npath = 'ledger.db-wal'":                             "the ledger itself",
		"type = 'jsonl'\nurl = 'https://sink.invalid'":                       "has no setting url",
		"type = 'syslog'\nurl = 'udp://sink.invalid'":                        "url must be tls://HOST or tcp://HOST",
		"type = 'syslog'\nurl = 'tcp://sink.invalid'\nca_file = 'ca.pem'":    "starts with tls://",
		"type = 'syslog'\nurl = 'tls://sink.invalid'\ncert_file = 'a.pem'":   "go together",
		"type = 'hec'\nurl = 'https://sink.invalid'":                         "give the token",
		"type = 'hec'\nurl = 'http://sink.invalid'\ntoken_env = 'T'":         "unencrypted",
		"type = 'hec'\nurl = 'http://127.0.0.1.invalid'\ntoken_env = 'T'":    "unencrypted",
		"type = 's3'\nurl = 'http://sink.invalid/bucket'":                    "unencrypted",
		"type = 's3'\nurl = 'https://sink.invalid/bucket'\ntoken_env = 'T'":  "as user",
		"type = 'otlp_logs'\nurl = 'https://me:hush@sink.invalid'":           "cannot hold a user",
		"type = 'otlp_logs'\nurl = 'https://sink.invalid/?key=hush'":         "cannot hold a user",
		"type = 'otlp_logs'\nurl = 'https://me:hush/more@sink.invalid'":      "url must be",
		"type = 'otlp_logs'\nurl = 'https://me:1234/hush@sink.invalid'":      "cannot hold a user",
		"type = 'otlp_logs'\nurl = 'https://sink.invalid'\ntoken = 'hush'":   "",
		"type = 'otlp_logs'\nurl = 'https://sink.invalid'\nindex = 'events'": "has no setting index",

		"type = 'opensearch'\nurl = 'https://sink.invalid'\nindex = 'a.*'":                                         "index may hold only",
		"type = 'opensearch'\nurl = 'https://sink.invalid'\nother_urls = ['https://me:hush@sink.invalid']":         "other_urls: url cannot hold",
		"type = 'opensearch'\nurl = 'https://sink.invalid'\nother_urls = ['http://sink.invalid']\ntoken_env = 'T'": "unencrypted",
		"type = 'jsonl'\n[fleet]\nurl = 'http://sink.invalid'\nuser = 'me'\ntoken_env = 'T'":                       "fleet: its credential would cross",
	} {
		if _, err := parse("[[sink]]\n" + settings); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s\ngives %v, not %q", settings, err, want)
		}
	}
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	d, err := parse(`jsonl = true
[[sink]]
type = " HEC"
url = " HTTP://LocalHost:8088/ "
token_env = "T"
interval = "2 S"
max_batch = "512kib"
[[sink]]
type = "s3"
url = "http://sink.invalid/bucket"
allow_plaintext = true
max_batch = 5_000_000`)
	must(t, err)
	hec, s3, file := d.Sinks[0], d.Sinks[1], d.Sinks[2]
	if hec.Name != "hec" || hec.Interval.Duration != 2*time.Second || hec.MaxBatch != 512<<10 || hec.Content != event.Metadata || hec.Place() != "http://LocalHost:8088" {
		t.Errorf("%+v", hec)
	}
	if s3.Interval.Duration != time.Minute || s3.MaxBatch != 5_000_000 || file.Place() != "events.jsonl" || file.Content != event.Redacted {
		t.Errorf("%+v and %+v", s3, file)
	}
}
