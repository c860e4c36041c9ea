package openclaw

import (
	"regexp"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

func approvalEvent(action event.Action, at event.Time, approval event.Approval) *event.Event {
	e := event.New(action, at)
	approval.Required = true
	if e.Approval = &approval; action == event.ApprovalDenied || action == event.ApprovalExpired {
		e.Severity = event.SeverityMedium
	}
	return e
}

var approvalDecisions = map[string]string{
	"allow": "allow-once", "once": "allow-once", "allow-once": "allow-once", "allowonce": "allow-once",
	"always": "allow-always", "allow-always": "allow-always", "allowalways": "allow-always",
	"deny": "deny", "reject": "deny", "block": "deny",
}

// approvalID matches an approval's id or its start. Any other word is text, which the saved state must not hold.
var approvalID = regexp.MustCompile(`^([a-z-]{1,16}:)?[0-9a-f-]{1,36}$`)

// parseAnswer reads "/approve <id> <decision>", in either order.
func parseAnswer(command string) (id, decision string) {
	words := strings.Fields(strings.ToLower(command))
	if len(words) < 3 || words[0] != "/approve" && !strings.HasPrefix(words[0], "/approve@") {
		return "", ""
	}
	if id, decision = words[2], approvalDecisions[words[1]]; decision == "" {
		id, decision = words[1], approvalDecisions[words[2]]
	}
	if !approvalID.MatchString(id) {
		return "", ""
	}
	return id, decision
}
