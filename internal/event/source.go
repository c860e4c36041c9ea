package event

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/goccy/go-json/v2"
)

// Source is a set of the ways in which an event was seen. A higher bit takes precedence.
type Source uint8

// The sources, weakest first.
const (
	Intake Source = 1 << iota
	OTLP
	Poll
	Plugin
	Recorder // clawtrail's reports on itself
)

// SourceNames names each source, weakest first.
var SourceNames = []string{"intake", "otlp", "poll", "plugin", "recorder"}

// ParseSource returns the source with that name.
func ParseSource(name string) (Source, error) {
	i := slices.Index(SourceNames, name)
	if i < 0 {
		return 0, fmt.Errorf("unknown source %q", name)
	}
	return 1 << i, nil
}

// Names lists the sources in s, strongest first.
func (s Source) Names() []string {
	var names []string
	for i, name := range slices.Backward(SourceNames) {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// String names the strongest source in s.
func (s Source) String() string {
	if s == 0 || s.rank() > len(SourceNames) {
		return ""
	}
	return SourceNames[s.rank()-1]
}

func (s Source) rank() int { return bits.Len8(uint8(s)) }

// MarshalJSON writes s as a list of names.
func (s Source) MarshalJSON() ([]byte, error) { return sourceLists[s%(Recorder<<1)], nil }

var sourceLists = func() (lists [Recorder << 1][]byte) {
	for s := range lists {
		lists[s] = []byte(strings.ReplaceAll(fmt.Sprintf("%q", Source(s).Names()), " ", ","))
	}
	return lists
}()

// UnmarshalJSON reads a list of names.
func (s *Source) UnmarshalJSON(list []byte) error {
	var names []string
	if err := json.Unmarshal(list, &names); err != nil {
		return err
	}
	*s = 0
	for _, name := range names {
		source, err := ParseSource(name)
		if err != nil {
			return err
		}
		*s |= source
	}
	return nil
}
