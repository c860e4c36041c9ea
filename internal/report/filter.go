package report

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Filter describes one way to narrow a question.
type Filter struct {
	Name    string
	Help    string   // with the name of its value in backquotes
	Once    bool     // it takes one value; any other matches one of several
	Choices []string // all its values, if they are fixed
	Fleet   bool     // only a fleet has it
}

// Filters lists the filters that every report shares.
var Filters = []Filter{
	{Name: "since", Once: true, Help: "from this `time` on: 2h, 7d, yesterday, 2027-01-31, '2027-01-31 14:30'"},
	{Name: "until", Once: true, Help: "before this `time`, or through this day"},
	{Name: "gateway", Fleet: true, Help: "with --fleet, on the gateway with this `name` or id"},
	{Name: "person", Help: "asked for by this `person`, on any chat app: a name or an id"},
	{Name: "sender", Help: "asked for by this `sender`: telegram:1001, 1001, a display name, or ambiguous"},
	{Name: "channel", Help: "through this chat `app`, such as telegram"},
	{Name: "chat", Help: "in the chat with this `id`"},
	{Name: "agent", Help: "by the agent with this `id`"},
	{Name: "session", Help: "in the session with this `id` or key"},
	{Name: "run", Help: "in the run with this `id`"},
	{Name: "trigger", Help: "in turns of this `kind`: user, cron, heartbeat or subagent",
		Choices: names([]event.Trigger{event.TriggerUser, event.TriggerCron, event.TriggerHeartbeat, event.TriggerSubagent})},
	{Name: "job", Help: "by the cron job with this `id` or name"},
	{Name: "action", Help: "with this `action`: command.executed, file (all of file.*), or a pattern", Choices: names(event.Actions)},
	{Name: "tool", Help: "calls to the tool with this `name`, or a pattern"},
	{Name: "path", Help: "reads and changes of this `path`: a file, a folder or a pattern"},
	{Name: "model", Help: "calls to this `model`, with or without provider/"},
	{Name: "severity", Once: true, Help: "of at least this `level`: info, low, medium, high or critical", Choices: names(event.Severities)},
	{Name: "source", Help: "seen by this `source`: plugin, poll, otlp, intake or recorder", Choices: event.SourceNames},
	{Name: "search", Once: true, Help: "holding this `text` anywhere, in any letter case"},
}

var errNoFleet = &InputError{"one ledger has one gateway: to choose or group by gateway, use --fleet"}

// Query returns the query for the values typed for each of the [Filters].
func (v *View) Query(typed map[string][]string) (ledger.Query, error) {
	q, values, err := v.parse(typed)
	if err != nil {
		return q, err
	}
	var errs [4]error
	q.Senders, errs[0] = v.whoAsked(values["person"], values["sender"])
	q.Sessions, errs[1] = v.expand("session", values["session"], func(m ledger.Matches) []string { return m.Sessions })
	q.Runs, errs[2] = v.expand("run", values["run"], func(m ledger.Matches) []string { return m.Runs })
	q.Jobs, errs[3] = v.jobs(values["job"])
	return q, errors.Join(errs[:]...)
}

// Check finds the mistakes in typed that show without a source.
func (v *View) Check(typed map[string][]string) error {
	_, _, err := v.parse(typed)
	return err
}

func (v *View) parse(typed map[string][]string) (q ledger.Query, values map[string][]string, err error) {
	values = map[string][]string{}
	for _, f := range Filters {
		if values[f.Name], err = f.clean(typed[f.Name]); err != nil {
			return q, nil, err
		} else if f.Fleet && !v.Fleet && len(values[f.Name]) > 0 {
			return q, nil, errNoFleet
		}
	}
	one := func(name string) string { return strings.Join(values[name], "") }
	q = ledger.Query{
		Channels: values["channel"], Chats: values["chat"], Agents: values["agent"], Triggers: values["trigger"],
		Jobs: values["job"], Actions: values["action"], Tools: values["tool"], Paths: values["path"], Models: values["model"],
		Severity: event.Severity(one("severity")), Search: one("search"), Gateways: values["gateway"],
	}
	for _, name := range values["source"] {
		source, _ := event.ParseSource(name) // it is one of the choices
		q.Sources |= source
	}
	q.Since, q.Until, err = v.period(one("since"), one("until"))
	return q, values, err
}

// Values suggests values for a filter that has no fixed choices, from what has been recorded.
func (v *View) Values(filter string) (values []string, err error) {
	switch {
	case filter == "since" || filter == "until":
		return []string{"1h", "24h", "7d", "30d", "today", "yesterday"}, nil
	case filter == "tool":
		return v.Tools()
	case !slices.Contains(Dimensions, filter):
		return nil, nil
	}
	seen := map[*ledger.Scope]bool{}
	err = v.Totals(ledger.Query{Needs: &ledger.Needs{Sessions: filter == "session"}}, func(s *ledger.Slice) {
		if !seen[s.Scope] && (isSomebody(s.Scope.Sender) || filter != "person" && filter != "sender") {
			seen[s.Scope], values = true, append(values, v.valueOf(s, filter))
			switch filter {
			case "session":
				values = append(values, s.Scope.SessionKey)
			case "gateway":
				values = append(values, s.Scope.Gateway.Name)
			}
		}
	})
	return distinct(values), err
}

// clean checks what was typed, and spells out the choices that it stands for.
func (f *Filter) clean(typed []string) (values []string, err error) {
	if f.Once && len(typed) > 1 {
		return nil, badInput("the %s filter takes one value", f.Name)
	}
	for _, value := range typed {
		if f.Name != "search" {
			value = strings.TrimSpace(value)
		}
		if value == "" {
			return nil, badInput("the %s filter is empty", f.Name)
		} else if f.Choices == nil {
			values = append(values, value)
			continue
		}
		for pattern := range strings.SplitSeq(value, ",") {
			chosen := f.choose(strings.ToLower(strings.TrimSpace(pattern)))
			if len(chosen) == 0 {
				return nil, badInput("unknown %s %q: %s", f.Name, pattern, f.advise(strings.ToLower(pattern)))
			}
			values = append(values, chosen...)
		}
		if f.Once && len(values) > 1 {
			return nil, badInput("the %s filter takes one value", f.Name)
		}
	}
	return values, nil
}

// advise says what to type in place of a value that is none of the choices.
func (f *Filter) advise(typed string) string {
	word := strings.TrimSpace(typed[strings.LastIndexByte(typed, '.')+1:])
	stem := word[:min(len(word), 5)]
	near := slices.DeleteFunc(slices.Clone(f.Choices), func(choice string) bool { return len(stem) < 4 || !strings.Contains(choice, stem) })
	switch {
	case f.Name == "action" && slices.Contains([]string{"delet", "remov", "renam", "move", "moved"}, stem):
		return "a file that was deleted or moved is file.modified; the path filter finds one by its name"
	case len(near) > 0:
		return "did you mean " + strings.Join(near, " or ") + "?"
	default:
		return "choose from " + strings.Join(f.Choices, ", ")
	}
}

func (f *Filter) choose(pattern string) []string {
	return slices.DeleteFunc(slices.Clone(f.Choices), func(choice string) bool {
		matches, _ := path.Match(pattern, choice) // a malformed pattern matches nothing
		return !matches && !strings.HasPrefix(choice, pattern+".")
	})
}

func (v *View) period(since, until string) (from, to event.Time, err error) {
	// Zero means no bound, and nothing is recorded before 1970.
	if since != "" {
		start, _, err := ParseTime(since, v.Now)
		if err != nil {
			return 0, 0, err
		}
		from = max(0, event.At(start))
	}
	if until != "" {
		_, end, err := ParseTime(until, v.Now)
		if err != nil {
			return 0, 0, err
		}
		if to = max(1, event.At(end)); to <= from {
			return 0, 0, badInput("no time lies between since %q and until %q", since, until)
		}
	}
	return from, to, nil
}

func (v *View) whoAsked(people, senders []string) ([]string, error) {
	ofPeople, err := v.senders(people, true)
	if err != nil || len(senders) == 0 {
		return ofPeople, err
	}
	keys, err := v.senders(senders, false)
	if err != nil || len(people) == 0 {
		return keys, err
	}
	if keys = slices.DeleteFunc(keys, func(key string) bool { return !slices.Contains(ofPeople, key) }); len(keys) == 0 {
		return nil, badInput("the sender %s is not the person %s", strings.Join(senders, " or "), strings.Join(people, " or "))
	}
	return keys, nil
}

// expand spells out abbreviated ids. One that matches nothing yet stays as it is.
func (v *View) expand(kind string, refs []string, pick func(ledger.Matches) []string) (ids []string, err error) {
	for _, ref := range refs {
		matches, err := v.Resolve(ref)
		if err != nil {
			return nil, fmt.Errorf("looking up %s %q: %w", kind, ref, err)
		}
		switch found := pick(matches); {
		case len(found) == 0 || slices.Contains(found, ref) || matches.Key && kind == "session":
			ids = append(ids, ref)
		case len(found) == 1:
			ids = append(ids, found[0])
		default:
			return nil, badInput("%q could be more than one %s: %s", ref, kind, strings.Join(found, ", "))
		}
	}
	return ids, nil
}
