package openclaw

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// webChat is the channel of the gateway's own clients, whose "sender" is a program and not a person.
const webChat = "webchat"

// wakeSuffix ends the id of a run in which a subagent goes on, once its own subagents are done.
const wakeSuffix = ":wake"

var incognitoKey = regexp.MustCompile(`(?i)^\s*agent:[^:]+:(dashboard|subagent|internal-session-effects):incognito-`)

func isIncognito(key string) bool {
	return strings.Contains(strings.ToLower(key), ":incognito-") && incognitoKey.MatchString(key)
}

func person(channel, account, id text, basis event.Basis) event.Sender {
	if id == "" || id == "gateway-client" || channel == webChat && basis != event.BasisNative {
		return event.Sender{}
	}
	return event.Sender{ID: string(id), Channel: string(channel), Account: string(account), Basis: basis}
}

// A sessionKey is "agent:<agent>:<rest>", split at its colons. The rest is "main" for the
// shared session, "<channel>[:<account>]:<chat type>:<chat>[:topic:<thread>]" for one chat,
// or starts with "cron" or "subagent".
type sessionKey []string

func parseKey(key string) sessionKey {
	if parts := strings.Split(key, ":"); len(parts) >= 3 && parts[0] == "agent" {
		return parts
	}
	return nil
}

// kindOfKey returns the first word of a key's rest.
func kindOfKey(key string) string {
	rest, isKey := strings.CutPrefix(key, "agent:")
	if !isKey {
		return ""
	}
	_, rest, _ = strings.Cut(rest, ":")
	kind, _, _ := strings.Cut(rest, ":")
	return kind
}

func isSubagent(key string) bool { return kindOfKey(key) == "subagent" }

func (k sessionKey) at(i int) string {
	if i < 0 || i >= len(k) {
		return ""
	}
	return k[i]
}

// chat returns the one chat that the session serves. A direct chat's id is left
// out, since the key may hold a linked identity's name in its place.
func (k sessionKey) chat() (chat event.Chat) {
	for i := 2; i < min(len(k)-1, 5); i++ {
		if k[i] != "group" && k[i] != "channel" && k[i] != "direct" {
			continue
		}
		if chat.Type = k[i]; i > 2 {
			chat.Channel = k[2]
		}
		id := k[i+1:]
		if n := len(id); n >= 3 && (id[n-2] == "topic" || id[n-2] == "thread") {
			id, chat.Thread = id[:n-2], id[n-1]
		}
		// Keys are in lower case, so an id with letters may not be the real one.
		if joined := strings.Join(id, ":"); chat.Type != "direct" && strings.ToUpper(joined) == joined {
			chat.ID = joined
		}
		break
	}
	return chat
}

// sessionRef names a session whose key can be trusted.
func sessionRef(id, key, agent text) correlate.Ref {
	k := parseKey(string(key))
	return correlate.Ref{ID: string(id), Key: string(key), Agent: cmp.Or(string(agent), k.at(1)),
		Chat: k.chat(), Private: isIncognito(string(key))}
}

// withoutAlias leaves out the key of a direct chat, which some signals give as a per-sender alias of the real one.
func withoutAlias(ref correlate.Ref) correlate.Ref {
	if ref.Chat.Type == "direct" {
		ref.Key, ref.Chat = "", event.Chat{}
	}
	return ref
}

// unlessMasked drops a run id of which OpenClaw has stored only the ends, as it does when a part looks like a token.
func unlessMasked(id text) text {
	if strings.Contains(string(id), "…") {
		return ""
	}
	return id
}

// runOf returns what a run's id and its session's key tell of it.
func runOf(id, key text) correlate.Run {
	run := correlate.Run{ID: string(id)}
	if kind := kindOfKey(string(key)); kind == "cron" {
		run.Trigger, run.Job = event.TriggerCron, parseKey(string(key)).at(3)
	} else if kind == "subagent" {
		run.Trigger = event.TriggerSubagent
	}
	if strings.HasPrefix(run.ID, "announce:") {
		last := strings.TrimSuffix(run.ID, wakeSuffix)
		run.Trigger, run.ReportsOn = event.TriggerSubagent, last[strings.LastIndexByte(last, ':')+1:]
		// The id is "announce:v1:<child's key>:<child's last run>", and that run may itself be a report.
		if key, _, nested := strings.Cut(strings.TrimPrefix(run.ID, "announce:v1:"), ":announce:"); nested {
			run.ReportsOn = key
		}
	}
	return run
}

// JobName returns the name that a cron job's prompt gives it, as in "[cron:<id> <name>] …", or "".
func JobName(id, prompt string) string {
	rest, isJobs := strings.CutPrefix(prompt, "[cron:"+id+" ")
	if end := strings.IndexAny(rest, "]\n"); isJobs && end > 0 {
		return rest[:end]
	}
	return ""
}

// chatID strips an address such as "telegram:-100:topic:5" or "channel:C01" to the chat's own id.
func chatID(channel, address text) string {
	if address == channel {
		return ""
	}
	id := string(address)
	for _, prefix := range []string{string(channel), "group", "channel", "chat", "user", "room"} {
		id = strings.TrimPrefix(id, prefix+":")
	}
	id, _, _ = strings.Cut(id, ":topic:")
	return id
}

// chatType tells a chat's type from the address of its sender or the key of its session.
func chatType(channel, from, key text) string {
	k, address := parseKey(string(key)), strings.Split(string(from), ":")
	for _, kind := range []string{"group", "channel"} {
		if slices.Contains(address[:len(address)-1], kind) {
			return kind
		}
	}
	if channel != "" && (channel == webChat || len(k) == 3 && k[2] == "main" || k.at(3) == "slash" && from != "") {
		return "direct"
	}
	return k.chat().Type
}
