// Package rules detects dangerous activity, by rules in the threat-rules/v1 format.
//
// [Load] reads the rules in force. An [Engine] matches them against single
// events, and a [Detector] turns a stream of events into findings. Conditions
// are CEL, checked and, but for the common tests of a string field, run by cel-go.
package rules

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"go.yaml.in/yaml/v3"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The statuses and postures of a rule.
const (
	Experimental = "experimental"
	Stable       = "stable"
	Deprecated   = "deprecated"

	Detect         = "detect"
	EnforceCapable = "enforce-capable"
)

const maxSteps = 64

// Rule is one rule, checked. It does not change, and engines can share it.
type Rule struct {
	ID          string            `yaml:"id" json:"id"`
	Version     int               `yaml:"version" json:"version"`
	Title       string            `yaml:"title" json:"title"`
	Description string            `yaml:"description" json:"description,omitzero"`
	Severity    event.Severity    `yaml:"severity" json:"severity"`
	Status      string            `yaml:"status" json:"status"`
	Posture     string            `yaml:"posture" json:"posture"`
	Taxonomy    map[string]string `yaml:"taxonomy" json:"taxonomy,omitzero"`
	Match       yaml.Node         `yaml:"match" json:"-"`
	Correlation *Correlation      `yaml:"correlation" json:"-"`
	Emit        struct {
		Reason string `yaml:"reason" json:"reason"`
	} `yaml:"emit" json:"emit"`
	Tests []Test `yaml:"tests" json:"-"`

	File string `yaml:"-" json:"file"`

	line       int        // of its id
	conditions []*cel.Ast // the match, or each step's
	window     event.Time
	same       []*field
}

// Correlation asks for several events of one session, in order.
type Correlation struct {
	Scope  string `yaml:"scope"`
	Window string `yaml:"window"`
	// Same lists string fields on which all steps must agree. It is our addition to the format.
	Same  []string `yaml:"same"`
	Steps []struct {
		ID    string    `yaml:"id"`
		Match yaml.Node `yaml:"match"`
	} `yaml:"steps"`
}

// Problem says what is wrong with a rule's file.
type Problem struct {
	File  string
	Line  int // from 1; 0 for the file as a whole
	Cause string
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.File + ": " + p.Cause
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Cause)
}

// parser checks one file, and keeps the first problem.
type parser struct {
	file    string
	root    *yaml.Node
	problem *Problem
}

// parse reads a rule and checks all of it but the outcome of its tests.
func parse(file string, text []byte) (*Rule, *Problem) {
	p, r := parser{file: file, root: new(yaml.Node)}, &Rule{File: file}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(r); errors.Is(err, io.EOF) {
		return nil, &Problem{file, 0, "the file holds no rule"}
	} else if err != nil {
		return nil, yamlProblem(file, err)
	}
	for {
		var more yaml.Node
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, yamlProblem(file, err)
		} else if more.Content[0].Tag != "!!null" {
			return nil, &Problem{file, more.Line, "a second document: a file holds one rule"}
		}
	}
	_ = yaml.Unmarshal(text, p.root) // it has just been read
	r.line = p.lineOf("id")

	p.require(r.ID != "" && r.ID[0] != '-' && strings.Trim(r.ID, "abcdefghijklmnopqrstuvwxyz0123456789-") == "",
		"id", "must be lower-case letters, digits and hyphens")
	p.require(r.Version >= 1, "version", "must be a whole number from 1")
	p.require(strings.TrimSpace(r.Title) != "", "title", "is missing")
	p.require(slices.Contains(event.Severities, r.Severity), "severity", "must be info, low, medium, high or critical")
	p.require(slices.Contains([]string{Experimental, Stable, Deprecated}, r.Status), "status", "must be experimental, stable or deprecated")
	p.require(r.Posture == Detect || r.Posture == EnforceCapable, "posture", "must be detect or enforce-capable")
	p.require(strings.TrimSpace(r.Emit.Reason) != "", "emit.reason", "is missing")
	p.require(r.Match.IsZero() != (r.Correlation == nil), "match", "or correlation must be given, and not both")
	if r.Correlation != nil {
		p.correlation(r)
	} else {
		p.condition(r, "match", &r.Match)
	}
	p.tests(r)
	if p.problem != nil {
		return nil, p.problem
	}
	return r, nil
}

func (p *parser) correlation(r *Rule) {
	c := r.Correlation
	window, err := time.ParseDuration(c.Window)
	r.window = event.Time(window.Milliseconds())
	p.require(c.Scope == "session", "correlation.scope", "must be session")
	p.require(err == nil && window > 0, "correlation.window", "must be a duration such as 90s or 5m")
	p.require(len(c.Steps) >= 2 && len(c.Steps) <= maxSteps, "correlation.steps", fmt.Sprintf("must hold 2 to %d steps", maxSteps))
	for _, path := range c.Same {
		f := fields()[strings.TrimPrefix(path, variable+".")]
		p.require(f != nil && f.celType == types.StringType, "correlation.same", fmt.Sprintf("names %q, which is no string field", path))
		r.same = append(r.same, f)
	}
	for i := range c.Steps {
		step := fmt.Sprintf("correlation.steps.%d.", i+1)
		p.require(c.Steps[i].ID != "", step+"id", "is missing")
		p.condition(r, step+"match", &c.Steps[i].Match)
	}
}

func (p *parser) condition(r *Rule, key string, node *yaml.Node) {
	if node.Alias != nil {
		node = node.Alias
	}
	if p.require(strings.TrimSpace(node.Value) != "", key, "must be a CEL condition"); p.problem != nil {
		return
	}
	checked, line, err := check(node.Value)
	if r.conditions = append(r.conditions, checked); err == nil {
		return
	}
	// Only a block that keeps its line breaks can be followed line by line.
	if node.Style&yaml.LiteralStyle == 0 {
		line = 0
	}
	p.problem = &Problem{p.file, node.Line + line, key + ": " + err.Error()}
}

// require notes a problem with a key, unless it holds.
func (p *parser) require(holds bool, key, complaint string) {
	if !holds && p.problem == nil {
		p.problem = &Problem{p.file, p.lineOf(key), key + " " + complaint}
	}
}

// lineOf returns the line of a key such as "tests.2.name", or of as much of it as there is.
func (p *parser) lineOf(key string) int {
	node := p.root.Content[0]
	line := node.Line
	for name := range strings.SplitSeq(key, ".") {
		if n, _ := strconv.Atoi(name); node.Kind == yaml.SequenceNode && n >= 1 && n <= len(node.Content) {
			node = node.Content[n-1]
			line = node.Line
			continue
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if len(pair) == 2 && pair[0].Value == name {
				node, line = pair[1], pair[0].Line
			}
		}
	}
	return line
}

// yamlProblem takes the line, and the first cause, out of the YAML reader's message.
func yamlProblem(file string, err error) *Problem {
	said := regexp.MustCompile(`line (\d+): (?:field (.*) not found in type .*|(.+))`).FindStringSubmatch(err.Error())
	if said == nil {
		return &Problem{file, 0, strings.TrimPrefix(err.Error(), "yaml: ")}
	}
	line, _ := strconv.Atoi(said[1])
	if said[3] == "" {
		return &Problem{file, line, fmt.Sprintf("unknown key %q", said[2])}
	}
	return &Problem{file, line, said[3]}
}
