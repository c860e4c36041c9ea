package report

import (
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

const (
	maxNamedJobs = 200 // rows of a report, since each name takes a query
	jobPrompts   = 16  // its subagents' prompts come after a job's own
)

// jobName returns what a cron job was last called, or "" if no prompt on record says.
func (v *View) jobName(id string) (string, error) {
	q := ledger.Query{Jobs: []string{id}, Actions: []string{string(event.PromptSubmitted)}, Newest: true, Limit: jobPrompts}
	for found, err := range v.Events(q) {
		if err != nil {
			return "", err
		} else if name := openclaw.JobName(id, found.Prompt.Text); name != "" && found.Turn.ParentID == "" {
			return name, nil
		}
	}
	return "", nil
}

// jobs returns the ids that refs stand for: each is an id, a short id or a name.
func (v *View) jobs(refs []string) (ids []string, err error) {
	if len(refs) == 0 {
		return nil, nil
	}
	known, err := v.Values("job")
	for _, ref := range refs {
		if ids = append(ids, ref); slices.Contains(known, ref) {
			continue
		}
		for _, id := range known {
			if name, err := v.jobName(id); err != nil {
				return nil, err
			} else if strings.EqualFold(name, ref) || ShortID(id) == ref {
				ids = append(ids, id)
			}
		}
	}
	return ids, err
}

// nameJobs gives each group that has no name that of its job, if the groups are by job.
func (v *View) nameJobs(groups []*Group, by []string) (err error) {
	column, names := slices.Index(by, "job"), map[string]string{"": ""}
	if column < 0 {
		return nil
	}
	for _, g := range groups {
		id := g.Values[column]
		if _, known := names[id]; !known && len(names) <= maxNamedJobs && err == nil {
			names[id], err = v.jobName(id)
		}
		if g.Name == "" {
			g.Name = names[id]
		}
	}
	return err
}
