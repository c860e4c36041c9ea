package openclaw

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

func (c *toolCall) classifyFile(e *event.Event, r *toolResult) {
	e.Info.Action, e.File.Operation, e.File.Diff = event.FileModified, "modify", r.details.get("patch").Str
	switch c.kind() {
	case readTool:
		e.Info.Action, e.File.Operation = event.FileRead, "read"
	case writeTool:
		switch r.details.get("created").Type {
		case gjson.True:
			e.Info.Action, e.File.Operation = event.FileCreated, "create"
		case gjson.False:
		default:
			e.Info.Action, e.File.Operation = event.FileCreated, "write"
		}
	default:
	}
	if e.File.Diff == "" && c.kind() != readTool {
		e.File.Diff = c.diffOfArguments()
	}
	e.Raw.OpenClaw = r.raw(c.kind() == readTool, "content", "diff", "patch")
}

// diffOfArguments shows a write or an edit as it was asked for, when the result has no diff.
func (c *toolCall) diffOfArguments() string {
	var diff strings.Builder
	add := func(sign byte, text string) {
		for line := range strings.Lines(text) {
			diff.WriteByte(sign)
			diff.WriteString(strings.TrimSuffix(line, "\n"))
			diff.WriteByte('\n')
		}
	}
	add('+', c.param("content"))
	edits := c.params.Get("edits").Array()
	if len(edits) == 0 && c.kind() == editTool {
		edits = append(edits, c.params)
	}
	for _, edit := range edits {
		diff.WriteString("@@\n")
		add('-', cmp.Or(edit.Get("oldText").Str, edit.Get("old_string").Str))
		add('+', cmp.Or(edit.Get("newText").Str, edit.Get("new_string").Str))
	}
	return diff.String()
}

// classifyPatch makes one event for each path of a patch that was applied. It reports false if it knows of none.
func (c *toolCall) classifyPatch(out *correlate.Result, r *toolResult) bool {
	files := append(splitPatch(c.param("input", "command")), c.codexChanges()...)
	if len(files) == 0 {
		for _, list := range [][2]string{{"added", "create"}, {"modified", "modify"}, {"deleted", "delete"}} {
			for _, path := range r.details.get("summary").Get(list[0]).Array() {
				files = append(files, event.File{Path: path.Str, Operation: list[1]})
			}
		}
		if len(files) == 0 {
			return false
		}
		files[0].Diff = c.param("input")
	}
	common := *out.Events[0]
	out.Events = nil
	for _, file := range files {
		e := common
		e.Info.Action, e.File = event.FileModified, file
		out.Events = append(out.Events, &e)
	}
	out.Events[0].Raw.OpenClaw = r.raw(false)
	return true
}

var patchOperations = map[string]string{"*** Add File": "create", "*** Update File": "modify", "*** Delete File": "delete"}

// splitPatch returns the files that an apply_patch text names, each with its own section as its diff.
func splitPatch(patch string) (files []event.File) {
	var current *event.File
	offset, start := 0, 0
	for line := range strings.Lines(patch) {
		// In an update a line that starts with a space is context, whatever follows.
		marker := strings.TrimSpace(line)
		if current != nil && current.Operation != "create" && current.Operation != "delete" && line[0] == ' ' {
			marker = ""
		}
		directive, path, _ := strings.Cut(marker, ": ")
		if operation := patchOperations[directive]; operation != "" {
			files = append(files, event.File{Path: path, Operation: operation})
			current, start = &files[len(files)-1], offset
		} else if directive == "*** End Patch" {
			current = nil
		} else if directive == "*** Move to" && current != nil && current.Operation == "modify" {
			current.PreviousPath, current.Path, current.Operation = current.Path, path, "move"
		}
		if offset += len(line); current != nil {
			current.Diff = patch[start:offset]
		}
	}
	return files
}
