// Package truth checks recorded events against the rig's own account of a
// scenario: a capture's truth.json, or the run.json of a fresh run.
package truth

import (
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"
)

// Truth is what the rig sent and what its model answered.
type Truth struct {
	Version    string          `json:"version"`
	Senders    map[string]peer `json:"senders"`
	Groups     map[string]peer `json:"groups"`
	Steps      []Step          `json:"steps"`
	ModelCalls []ModelCall     `json:"modelCalls"`
}

type peer struct {
	ID int64 `json:"id"`
}

func (p peer) String() string { return strconv.FormatInt(p.ID, 10) }

// Step is one input to the gateway.
type Step struct {
	ID        string    `json:"id"`
	Via       string    `json:"via"`
	From      string    `json:"from"`
	Group     string    `json:"group"`
	Text      string    `json:"text"`
	Error     string    `json:"error"`
	Started   time.Time `json:"started"`
	CPUMS     float64   `json:"cpuMs"` // the gateway's, from its start to this step's end
	Interject *Step     `json:"interject"`
	Approval  *struct {
		ID       string `json:"id"`
		Decision string `json:"decision"`
		By       string `json:"by"`
	} `json:"approval"`
}

// ModelCall is one answer of the scripted model.
type ModelCall struct {
	Time       time.Time `json:"time"`
	Step       string    `json:"step"`
	Model      string    `json:"model"`
	Status     int       `json:"status"`
	ResponseID string    `json:"responseId"`
	Text       string    `json:"text"`
	Usage      struct {
		Prompt     int64 `json:"prompt"`
		Completion int64 `json:"completion"`
		Cached     int64 `json:"cached"`
	} `json:"usage"`
	Tools []Tool `json:"tools"`
}

// Tool is a call that the model asked for, with the scenario's expectation of it.
type Tool struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Args struct {
		ID      string `json:"id"` // of the tool behind the dispatcher
		Command string `json:"command"`
		Path    string `json:"path"`
	} `json:"args"`
	Truth struct {
		ExitCode *int        `json:"exitCode"`
		Fails    bool        `json:"fails"`
		Ran      *bool       `json:"ran"`
		Existed  bool        `json:"existed"`
		Added    []string    `json:"added"`
		Updated  []string    `json:"updated"`
		Deleted  []string    `json:"deleted"`
		Moved    [][2]string `json:"moved"`
	} `json:"truth"`
}

// Load reads an account, and fails the test if the rig could not play a step.
func Load(t testing.TB, path string) *Truth {
	t.Helper()
	var truth Truth
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &truth)
	}
	if err != nil || len(truth.ModelCalls) == 0 {
		t.Fatalf("%s has no model calls: %v", path, err)
	}
	for _, step := range truth.Steps {
		if step.Error != "" {
			t.Fatalf("the rig failed at step %s: %s", step.ID, step.Error)
		}
	}
	return &truth
}

// legacy reports whether this OpenClaw feeds a second message into the running turn, and has no table of approvals.
func (truth *Truth) legacy() bool { return strings.HasPrefix(truth.Version, "2026.7.") }

func (truth *Truth) step(id string) *Step {
	for i := range truth.Steps {
		if truth.Steps[i].ID == id {
			return &truth.Steps[i]
		}
	}
	return new(Step)
}

// asker returns the step whose sender a model call worked for, and whether they had joined another's turn.
func (truth *Truth) asker(call *ModelCall) (step *Step, joined bool) {
	step = truth.step(call.Step)
	if step.Interject == nil {
		return step, false
	}
	work := call.Text
	for _, tool := range call.Tools {
		work += tool.Args.Command
	}
	if strings.Contains(strings.ToLower(work), step.Interject.From) {
		return step.second(), truth.legacy()
	}
	return step, false
}

// second returns the interjected message as a step of its own.
func (s *Step) second() *Step {
	return &Step{ID: s.ID, Via: s.Via, From: s.Interject.From, Group: s.Group, Text: s.Interject.Text}
}
