package openclaw

import (
	"cmp"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Question is a tool call that is about to run.
type Question struct {
	// Call is its tool.invoked event, with no more of its turn than the hook tells.
	Call *event.Event
	// Dispatch is the id of the dispatcher's call that it is, or else, as Nested says, runs inside.
	Dispatch string
	Nested   bool
}

// Question reads an envelope of the policy's connection.
func (env *Envelope) Question() Question {
	l := live{at: env.At(), event: &env.Event, ctx: &env.Ctx}
	call, run := l.startingCall()
	q := Question{Call: call.request(l.at).Request, Dispatch: call.outer, Nested: call.outer != ""}
	if call.dispatched && !q.Nested {
		q.Dispatch = call.id
	}
	e, ref := q.Call, sessionRef(l.ctx.SessionID, l.ctx.SessionKey, l.ctx.AgentID)
	e.Sender, e.Turn = run.Sender, event.Turn{ID: run.ID, Trigger: run.Trigger, Job: run.Job}
	e.Session.ID, e.Chat, e.Evidence.Sources = ref.ID, ref.Chat, event.Plugin
	e.GenAI.Agent.ID, e.GenAI.Conversation.ID, e.GenAI.Tool.Call.ID = ref.Agent, ref.Key, call.id
	return q
}

// RequireVerdict makes it a failure of the policy if env starts a call about which the plugin did not ask.
func (env *Envelope) RequireVerdict() {
	if env.Hook == "before_tool_call" && !env.Event.Asked {
		env.Event.Verdict = &event.Verdict{Failure: "not_asked"}
	}
}

// verdict records what the plugin did with the policy's answer, or for want of one.
func (l *live) verdict() {
	call, run := l.startingCall()
	judged := call.request(l.at)
	cmp.Or(l.event.Verdict, new(event.Verdict)).Describe(judged.Request)
	l.sessionByID().Judged(judged, run)
}
