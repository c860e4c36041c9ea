package openclaw

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

var (
	slashCommand   = regexp.MustCompile(`^\s*/[A-Za-z][\w-]*(@\w+)?(:|\s|$)`)
	sessionFileID  = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	errUnknownHook = errors.New("its hook is not known to this recorder")
)

// Live passes one envelope to the correlator. An error says what of it could not be recorded.
func Live(c *correlate.Correlator, stream correlate.Stream, env *Envelope) error {
	l := live{c, stream, env.At(), &env.Event, &env.Ctx}
	switch env.Hook {
	case "@transcript_update":
		return l.transcriptUpdate()
	case "@agent_event":
		if env.Event.Stream == "tool" {
			return l.cliTool()
		}
		l.agentEvent()
	case "message_received":
		l.messageReceived()
	case "session_start":
		l.sessionStart()
	case "session_end":
		l.sessionEnd()
	case "before_compaction":
		l.compaction(event.SessionCompacting)
	case "after_compaction":
		l.compaction(event.SessionCompacted)
	case "llm_input":
		l.llmInput()
	case "llm_output":
		return l.llmOutput()
	case "agent_end":
		l.session().RunSays(l.run()) // its success flag is true even for a failed attempt
	case "before_tool_call":
		l.beforeToolCall()
	case "@policy":
		l.verdict()
	case "after_tool_call":
		l.afterToolCall()
	case "subagent_spawned":
		l.subagentSpawned()
	case "subagent_ended":
		l.subagentEnded()
	default:
		return errUnknownHook
	}
	return nil
}

type live struct {
	c      *correlate.Correlator
	stream correlate.Stream
	at     event.Time
	event  *hookEvent
	ctx    *hookContext
}

func (l *live) session() *correlate.Session {
	return l.c.Live(l.stream, sessionRef(l.ctx.SessionID, l.ctx.SessionKey, l.ctx.AgentID))
}

// sessionByID is for the signals whose session key may be a per-sender alias.
func (l *live) sessionByID() *correlate.Session {
	ref := sessionRef(l.ctx.SessionID, l.ctx.SessionKey, l.ctx.AgentID)
	if ref.ID == "" {
		ref.ID = cmp.Or(l.c.SessionOfKey(ref.Key), l.c.SessionOfRun(string(l.ctx.RunID)))
	}
	return l.c.Live(l.stream, withoutAlias(ref))
}

// run reads the context of an agent hook.
func (l *live) run() correlate.Run {
	ctx := l.ctx
	run := runOf(ctx.RunID, ctx.SessionKey)
	run.Job = cmp.Or(string(ctx.JobID), run.Job)
	switch trigger := event.Trigger(ctx.Trigger); trigger {
	case event.TriggerUser, event.TriggerCron, event.TriggerHeartbeat, "":
		run.Trigger = cmp.Or(run.Trigger, trigger)
	default:
		run.Trigger, run.Internal = trigger, trigger == "memory"
	}
	if kind := ctx.Provenance.Kind; kind == "" || kind == "external_user" {
		run.Sender = person(ctx.Channel, ctx.AccountID, ctx.SenderID, event.BasisRun)
	}
	run.Chat = event.Chat{Channel: string(ctx.Channel), ID: chatID(ctx.Channel, ctx.ChatID), Type: chatType(ctx.Channel, "", ctx.SessionKey)}
	return run
}

func (l *live) messageReceived() {
	e, channel := l.event, l.ctx.ChannelID
	in := correlate.Inbound{
		SessionKey: string(l.ctx.SessionKey), Sent: event.Time(e.Timestamp),
		Sender: person(channel, l.ctx.AccountID, cmp.Or(e.SenderID, l.ctx.SenderID), event.BasisMessage),
		Chat: event.Chat{Channel: string(channel), ID: chatID(channel, l.ctx.ConversationID),
			Type: chatType(channel, e.From, l.ctx.SessionKey), Thread: string(e.ThreadID), MessageID: string(e.MessageID)},
	}
	if in.Sender.ID != "" {
		in.Sender.Name, in.Sender.Basis = string(e.Metadata.SenderName), event.BasisNative
	}
	// Other messages are recorded when they enter a transcript, which a slash command never does.
	if slashCommand.MatchString(string(e.Content)) {
		command := event.New(event.PromptSubmitted, l.at)
		command.Prompt, command.Sender, command.Chat = event.Prompt{Text: string(e.Content), Command: true}, in.Sender, in.Chat
		in.Command = event.NewID(e.Timestamp.or(l.at), "command", in.Chat.Channel, in.Sender.Account, in.Chat.ID, in.Chat.MessageID)
		command.Info.ID = in.Command
		if id, decision := parseAnswer(command.Prompt.Text); decision != "" {
			l.c.Answer(command, e.Timestamp.or(l.at), id, decision)
		}
		l.c.Command(sessionRef("", l.ctx.SessionKey, ""), command)
	}
	l.c.Receive(l.stream, in)
}

func (l *live) transcriptUpdate() error {
	m, entry := l.event.Message, string(l.event.MessageID)
	if m == nil || m.Role != "user" && !m.isModelCall() {
		return nil
	}
	if entry == "" {
		return errors.New("it has no entry id")
	}
	if l.ctx.SessionID == "" {
		l.ctx.SessionID = text(sessionOfFile(string(l.event.SessionFile)))
	}
	s := l.session()
	if l.event.MessageSeq == 1 {
		s.Whole()
	}
	if s.Repeats(entry) {
		return nil
	}
	if m.Role == "user" {
		s.Prompt(m.prompt(entry, l.at))
		return nil
	}
	reply, err := m.reply(entry, l.at, runOf(cmp.Or(unlessMasked(m.Meta.RunID), unlessMasked(l.ctx.RunID)), l.ctx.SessionKey))
	s.Reply(reply)
	return err
}

// sessionOfFile returns the session id in a transcript's name, which may also hold a time or a topic.
func sessionOfFile(file string) string {
	if file == "" {
		return ""
	}
	name, _, _ := strings.Cut(path.Base(strings.ReplaceAll(file, `\`, "/")), ".jsonl")
	name, _, _ = strings.Cut(name, "-topic-")
	return cmp.Or(sessionFileID.FindString(name), name)
}

func (l *live) sessionStart() {
	e := event.New(event.SessionStarted, l.at)
	e.Raw.ResumedFrom = string(l.event.ResumedFrom)
	l.session().Start(e)
}

func (l *live) sessionEnd() {
	e := event.New(event.SessionEnded, l.at)
	e.Raw.EndReason, e.Raw.NextSession = cmp.Or(string(l.event.Reason), "unknown"), string(l.event.NextSessionID)
	e.Raw.MessageCount, e.Raw.DurationMS = l.event.MessageCount, l.duration()
	how := correlate.Retired
	switch next, reason := l.event.NextSessionID, e.Raw.EndReason; {
	case next != "" && next == l.ctx.SessionID:
		how = correlate.Reset
	case next == "" && (reason == "shutdown" || reason == "restart" || reason == "unknown"):
		how = correlate.Paused
	}
	l.session().End(e, how)
}

func (l *live) duration() *int64 {
	if ms := l.event.DurationMS; ms != nil && *ms >= 0 && *ms < float64(365*event.Day) {
		return new(int64(*ms))
	}
	return nil
}

func (l *live) compaction(action event.Action) {
	e := event.New(action, l.at)
	e.Raw.MessageCount, e.Raw.CompactedCount = max(0, l.event.MessageCount), max(0, l.event.CompactedCount)
	e.Raw.PreviousSession, e.GenAI.Context.Used = string(l.event.PreviousSessionID), int64(l.event.TokenCount)
	if l.ctx.SessionID == "" {
		l.ctx.SessionID = text(l.c.SessionOfKey(string(l.ctx.SessionKey)))
	}
	l.session().Compaction(correlate.Anchor{}, e)
}

func (l *live) llmInput() {
	s, run := l.session(), l.run()
	repository := ""
	if len(l.ctx.Projects) == 1 {
		repository = string(l.ctx.Projects[0])
	}
	s.WorksIn(string(l.ctx.WorkspaceDir), repository)
	run.Model, run.Unstored = string(l.event.Model), cliBackend(l.event.Provider) != ""
	run.Nameless = l.ctx.SenderID == "" && l.ctx.Trigger != ""
	s.Attempt(run, l.at)
}

func (l *live) llmOutput() error {
	e := l.event
	total, err := e.Usage.tokens()
	end := correlate.AttemptEnd{Run: l.run(), At: l.at, Provider: string(e.Provider), Model: string(e.Model), Total: total,
		Runtime: correlate.Runtime{Backend: cmp.Or(string(e.HarnessID), cliBackend(e.Provider)), Budget: int64(e.Budget)}}
	if e.LastAssistant != nil {
		end.Failure = e.LastAssistant.failure(l.at)
	}
	l.session().AttemptEnded(end)
	return err
}

func (l *live) agentEvent() {
	if l.event.Stream != "lifecycle" {
		return // the approval stream has neither an approval's id nor anything that the call's result lacks
	}
	data, at := l.event.Data.members(), l.event.TS.or(l.at)
	s, run := l.sessionByID(), runOf(l.ctx.RunID, l.ctx.SessionKey)
	switch phase := data.get("phase").Str; phase {
	case "start":
		s.RunStarted(run, instant(data.get("startedAt").Int()).or(at))
	case "model":
		run.Model = data.get("model").Str
		s.RunSays(run)
	case "end", "error":
		e := event.New(event.TurnCompleted, instant(data.get("endedAt").Int()).or(at))
		e.Info.Outcome, e.Error.Message = runOutcome(phase, data), data.get("error").Str
		if e.Info.Outcome == event.Failed || e.Info.Outcome == event.TimedOut {
			e.Severity = event.SeverityHigh
		}
		run.Model = data.get("terminalReceipt").Get("requested.model").Str
		e.GenAI.Response.Model = data.get("terminalReceipt").Get("effective.responseModel").Str
		s.RunEnded(run, e)
	case "fallback_step":
		_, run.Model, _ = strings.Cut(data.get("fallbackStepFromModel").Str, "/")
		if data.get("fallbackStepFinalOutcome").Str == "next_fallback" {
			e := event.New(event.ModelFallback, at)
			e.GenAI.Provider.Name, e.Model, _ = strings.Cut(data.get("fallbackStepToModel").Str, "/")
			e.Severity = event.SeverityLow
			e.Error = event.Error{Type: data.get("fallbackStepFromFailureReason").Str, Message: data.get("fallbackStepFromFailureDetail").Str}
			s.InRun(run, e)
		}
	case "waiting-approval":
		if id := data.get("approvalId").Str; id != "" {
			s.Approval(approvalEvent(event.ApprovalRequested, at, event.Approval{ID: id}), data.get("toolCallId").Str, run)
		}
	}
}

// runOutcome reads a run's last lifecycle event.
func runOutcome(phase string, data members) event.Outcome {
	stop, status, liveness := data.get("stopReason").Str, data.get("status").Str, data.get("livenessState").Str
	switch {
	case stop == "timeout" || data.get("timeoutPhase").Exists() || status == "timeout" || status == "timed_out":
		return event.TimedOut
	case data.get("aborted").Bool() || stop == "aborted" || stop == "restart" || stop == "superseded" || status == "cancelled":
		return event.Cancelled
	case phase == "error" || stop == "error" || data.get("error").Str != "" || liveness == "blocked" || liveness == "abandoned":
		return event.Failed
	default:
		return event.Succeeded
	}
}

func (l *live) startingCall() (toolCall, correlate.Run) {
	call := newToolCall(string(l.event.ToolCallID), string(l.event.ToolName), l.event.Params)
	run, by := runOf(l.ctx.RunID, l.ctx.SessionKey), &l.ctx.Requester
	if run.Sender = person(by.Channel, by.AccountID, by.SenderID, event.BasisRun); run.Sender.ID != "" {
		run.Sender.Owner = by.IsOwner
	}
	return call, run
}

func (l *live) beforeToolCall() {
	call, run := l.startingCall()
	// 2026.7 fires this hook alone for a call that the CLI's own stream has reported, under another id.
	if s := l.sessionByID(); run.ID != "" || !strings.HasPrefix(call.id, loopbackCall) || !s.Awaits(call.name) {
		s.CallStarted(call.request(l.at), run)
	}
	if l.event.Verdict != nil {
		l.verdict()
	}
}

func (l *live) afterToolCall() {
	e := l.event
	call := newToolCall(string(e.ToolCallID), string(e.ToolName), e.Params)
	result := call.classify(&toolResult{at: l.at, content: e.Result.Content, details: e.Result.details(),
		failed: e.Error != "" || e.Result.IsError, error: string(e.Error), duration: l.duration(), rest: e.Rest})
	result.Run = runOf(l.ctx.RunID, l.ctx.SessionKey)
	l.sessionByID().CallEnded(result)
}

func (l *live) subagentSpawned() {
	e := event.New(event.SubagentStarted, l.at)
	e.Subagent = &event.Subagent{Key: string(l.event.ChildSessionKey), Run: string(l.ctx.RunID),
		Label: string(l.event.Label), Model: string(l.event.ResolvedModel)}
	e.Raw.SubagentMode = string(l.event.Mode)
	if e.Subagent.Run != "" {
		l.c.Subagent(event.Plugin, e, isIncognito(e.Subagent.Key))
	}
}

func (l *live) subagentEnded() {
	if l.ctx.RunID == "" {
		return // it also fires when any session is deleted
	}
	e := subagentStopped(l.event.EndedAt.or(l.at), string(l.event.TargetSessionKey), string(l.ctx.RunID), string(l.event.Outcome))
	e.Raw.SubagentReason, e.Error.Message = string(l.event.Reason), string(l.event.Error)
	l.c.Subagent(event.Plugin, e, isIncognito(e.Subagent.Key))
}

var subagentOutcomes = map[string]event.Outcome{
	"ok": event.Succeeded, "error": event.Failed, "timeout": event.TimedOut,
	"killed": event.Cancelled, "reset": event.Cancelled, "deleted": event.Cancelled,
}

func subagentStopped(at event.Time, key, run, outcome string) *event.Event {
	e := event.New(event.SubagentStopped, at)
	e.Subagent, e.Raw.SubagentOutcome = &event.Subagent{Key: key, Run: run}, outcome
	if e.Info.Outcome = cmp.Or(subagentOutcomes[outcome], event.OutcomeUnknown); e.Info.Outcome == event.Failed {
		e.Severity = event.SeverityHigh
	}
	return e
}
