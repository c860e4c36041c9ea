//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/clawtrail/clawtrail/internal/event"
)

// outline tells, a line each, what came of every call, approval, subagent and unsuccessful turn, for whom and where.
func outline(events []*event.Event) (lines []string) {
	names := map[string]string{} // of calls and of subagents' runs
	for _, e := range events {
		switch e.Info.Action {
		case event.ToolInvoked:
			names[e.Info.ID.String()] = cmp.Or(e.Command.Command, e.Tool.Name)
		case event.SubagentStarted:
			names[e.Subagent.Run] = e.Subagent.Label
		}
	}
	for _, e := range events {
		var what string
		switch action := e.Info.Action; {
		case action.IsResult():
			what = names[e.GenAI.Tool.Call.Request.String()]
		case e.Subagent != nil:
			what = names[e.Subagent.Run]
		case e.Health != nil:
			what = e.Health.Reason
		case e.Approval != nil && action != event.ApprovalRequested:
			what = e.Command.Command + " " + e.Approval.By.ID
		case action != event.TurnCompleted || e.Info.Outcome == event.Succeeded:
			continue
		}
		who := cmp.Or(e.Sender.ID, strings.Join(e.Sender.Candidates, "+"))
		where := ""
		if e.Chat.Channel == "telegram" {
			where = e.Chat.ID + " " + e.Chat.Thread
		}
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprint(e.Info.Action, " ", e.Info.Outcome, " ", what, " | ", who, " | ", where)), " "))
	}
	slices.Sort(lines)
	return lines
}

func TestGatewayEdgeCases(t *testing.T) {
	const (
		alice     = " | 1001 | 1001"
		bob       = " | 1002 | 1002"
		bobInTeam = " | 1002 | -1002000000001"
		bobInOps  = " | 1002 | -1002000000002"
	)
	onBothVersions(t, func(t *testing.T, h *host, version string) {
		var orphan int
		account := h.playRecorded(play{version: version, scenario: "edges", at: func(pause string) {
			switch pause {
			case "before crash":
				orphan = h.recording()
				eventually(t, "the last call to be on record", func() bool {
					return slices.ContainsFunc(h.events("--action", "tool.invoked", "--search", "crash-started"), func(e *event.Event) bool {
						return e.Evidence.Sources&event.Plugin != 0
					})
				})
			case "before after-crash":
				awaitEnd(t, orphan)
			}
		}})
		h.run("sync")
		events := h.events()
		got := outline(events)

		want := []string{
			"command.executed succeeded echo in-topic | 1002 | -1002000000003 77",
			"command.executed succeeded touch dm-started; sleep 2; echo for-alice" + alice,
			"turn.completed failed" + bob,
			"turn.completed cancelled" + alice,
			"command.executed timed_out sleep 101" + bob,
			"approval.expired echo never-approved" + bobInOps,
			"tool.failed denied echo never-approved" + bobInOps,
			"tool.completed succeeded sessions_spawn" + bobInTeam,
			"tool.completed succeeded sessions_spawn" + bobInTeam,
			"subagent.started child" + bobInTeam,
			"subagent.started leaf" + bobInTeam,
			"command.executed succeeded echo from-leaf" + bobInTeam,
			"subagent.stopped succeeded leaf" + bobInTeam,
			"subagent.stopped succeeded child" + bobInTeam,
			"tool.completed unknown touch crash-started; sleep 20" + bob,
			"health.gap no_goodbye | |",
			"command.executed succeeded echo after-crash" + alice,
		}
		// The second message joins the first person's run or gets its own, as the gateway sees fit.
		if runOf := func(command string) string {
			return h.events("--action", "command.executed", "--search", command)[0].Turn.ID
		}; runOf("for-alice") == runOf("for-bob") {
			want = append(want, "command.executed succeeded echo for-bob | telegram:1001+telegram:1002 |")
		} else {
			want = append(want, "command.executed succeeded echo for-bob"+bob)
		}
		if version == legacyOpenClaw {
			// If the stopped command takes over two seconds to end, the gateway goes on without its result.
			log, err := os.ReadFile(h.path("out/gateway.log"))
			must(t, err)
			stopped := "command.executed cancelled touch stop-started; sleep 100" + alice
			if bytes.Contains(log, []byte("abort settle timed out")) && !slices.Contains(got, stopped) {
				stopped = "tool.completed unknown touch stop-started; sleep 100" + alice
			}
			want = append(want, stopped)
		} else {
			// 2026.9 does not say whether a stopped call had started its command. The other line is the incognito session's.
			want = append(want, "tool.failed cancelled touch stop-started; sleep 100"+alice, "command.executed succeeded exec | |")
		}
		slices.Sort(want)
		if diff := gocmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		h.ours().lacks(t, "offtherecord")

		for _, call := range account.ModelCalls {
			if n := count(events, func(e *event.Event) bool {
				return e.GenAI.Usage != nil && e.GenAI.Response.ID == call.ResponseID
			}); call.Status == 200 && call.Step != "" && n != 1 {
				t.Errorf("step %s: the tokens of %s are on record %d times", call.Step, call.ResponseID, n)
			}
		}
		for _, e := range events {
			if e.Turn.Trigger == event.TriggerSubagent && e.Info.Action == event.TokenUsage && e.Sender.ID != "1002" {
				t.Errorf("a model call in the subagents' run %s is not Bob's: %+v", e.Turn.ID, e.Sender)
			}
			if e.Session.ParentID != "" && !strings.Contains(e.GenAI.Conversation.ID, ":subagent:") {
				t.Errorf("%s has a parent session", e.GenAI.Conversation.ID)
			}
		}
		h.run("sync", "--home", h.path("fresh"))
		if n := len(h.events("--home", h.path("fresh"), "--action", "subagent.started")); n != 2 {
			t.Errorf("the stores alone give %d subagents, want 2", n)
		}
	})
}

func count(events []*event.Event, fits func(*event.Event) bool) (n int) {
	for _, e := range events {
		if fits(e) {
			n++
		}
	}
	return n
}
