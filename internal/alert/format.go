package alert

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxContent = 4 << 10
	// A chat message has up to eight values and the content, in bytes as sent. Discord takes 2,000 characters, and Slack 3,000.
	maxChatValue, maxChatContent = 160, 400

	suppressEmbeds = 1 << 2 // a flag of Discord's
)

var (
	// defuser keeps text inside its code block, and from reading as a mention or a link where that is not shown as one.
	defuser = strings.NewReplacer("`", "'", "@", "[@]", "://", "[:]//")
	// Slack reads these three as control characters, in a code block too.
	slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// encode returns the body of the request for a.
func encode(format string, a *Alert) ([]byte, error) {
	type object = map[string]any
	var body any
	switch heading := fmt.Sprintf("clawtrail: %s (%s)", strings.ReplaceAll(a.Kind, "_", " "), a.Severity); format {
	case "slack":
		text := object{"type": "mrkdwn", "verbatim": true, "text": "*" + heading + "*\n" + codeBlock(a, slackEscaper.Replace)}
		body = object{"text": heading, "blocks": []object{{"type": "section", "text": text}}, "unfurl_links": false, "unfurl_media": false}
	case "discord":
		body = object{"content": "**" + heading + "**\n" + codeBlock(a, strings.Clone), "allowed_mentions": object{"parse": []string{}}, "flags": suppressEmbeds}
	default:
		short := *a
		short.Content = clip(a.Content, maxContent)
		body = &short
	}
	data, err := json.Marshal(body, event.Lenient, json.Deterministic(true))
	return event.SafeJSON(data), err
}

// codeBlock lists a's facts for people, each on one line.
func codeBlock(a *Alert, escape func(string) string) string {
	var block strings.Builder
	line := func(label string, limit int, parts ...string) {
		if value := strings.Join(strings.Fields(strings.Join(parts, " ")), " "); value != "" {
			block.WriteString(label + clip(escape(defuser.Replace(event.SafeText(value))), limit) + "\n")
		}
	}
	line("", maxChatValue, a.Title)
	line("Why:     ", maxChatValue, a.Reason)
	line("Claim:   ", maxChatValue, a.ClaimedBy)
	line("Sender:  ", maxChatValue, a.who())
	line("Chat:    ", maxChatValue, a.Chat.Channel, a.Chat.Type, a.Chat.ID)
	line("Agent:   ", maxChatValue, a.Agent)
	line("Tool:    ", maxChatValue, a.Tool)
	line("Content: ", maxChatContent, a.Content)
	line("When:    ", maxChatValue, a.Time.String(), a.Host)
	if a.Action != "" {
		block.WriteString("clawtrail show " + a.ID.Short() + "\n")
	}
	return "```\n" + block.String() + escape(a.Checkpoint) + "```"
}

// who gives the id first, since anybody can choose any display name.
func (a *Alert) who() string {
	switch s := &a.Sender; {
	case s.Basis == event.BasisAmbiguous:
		return "ambiguous " + strings.Join(s.Candidates, " or ")
	case s.ID != "" && s.Name != "":
		return s.Key() + " (" + s.Name + ")"
	case a.Turn.Trigger.Unattended():
		return "none: " + string(a.Turn.Trigger) + " " + a.Turn.Job
	case a.Turn != event.Turn{}:
		return cmp.Or(s.Key(), "unknown")
	default:
		return s.Key()
	}
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
