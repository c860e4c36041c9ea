package web

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/report"
)

var answers = map[string]answer{
	"events":   {[]string{"limit", "before", "all"}, (*reading).events},
	"event":    {[]string{"id"}, (*reading).event},
	"timeline": {[]string{"id", "offset", "limit"}, (*reading).timeline},
	"sessions": {[]string{"limit"}, (*reading).sessions},
	"tally":    {[]string{"by", "measure", "top", "stack", "grain"}, (*reading).tally},
	"choices":  {nil, func(r *reading) (any, error) { return r.Choices(r.query) }},
	"coverage": {nil, (*reading).coverage},
	"gateways": {[]string{"limit"}, (*reading).gateways},
}

const cursorFormat = "%d_%d"

func (r *reading) events() (any, error) {
	limit, limitErr := r.number("limit", 60, 1, 1000)
	all, allErr := r.flag("all")
	if err := cmp.Or(limitErr, allErr); err != nil {
		return nil, err
	}
	if before, after := r.params.Get("before"), &r.query.After; before != "" {
		if _, err := fmt.Sscanf(before, cursorFormat, &after.Time, &after.First); err != nil {
			return nil, badInput("before must be the next of an earlier answer")
		}
	}
	detail := report.DetailFor(&r.query)
	if all {
		detail = report.Everything
	}
	found, more, err := r.Latest(r.query, detail, limit)
	if err != nil {
		return nil, err
	}
	var page struct {
		Items []*report.Item `json:"items"`
		Next  string         `json:"next,omitzero"`
	}
	if more {
		page.Next = fmt.Sprintf(cursorFormat, found[0].Cursor.Time, found[0].Cursor.First)
	}
	for _, f := range slices.Backward(detail.Sift(found)) {
		item, err := r.Item(f.Event, report.Line)
		if err != nil {
			return nil, err
		}
		page.Items = append(page.Items, item)
	}
	return page, nil
}

func (r *reading) event() (any, error) {
	subject, err := r.Find(r.params.Get("id"))
	if err != nil {
		return nil, err
	} else if subject.Kind != "event" {
		return nil, badInput("that is the id of a %s, not of an event", subject.Kind)
	}
	var sheet struct {
		Item   *report.Item   `json:"item"`
		Causes []*report.Item `json:"causes"`
		Facts  []report.Fact  `json:"facts"`
		Event  *event.Event   `json:"event"`
	}
	if _, err := r.Timeline(subject, r.query, report.Everything, func(s report.Step) error { sheet.Event = s.Event; return nil }); err != nil {
		return nil, err
	} else if sheet.Event == nil {
		return nil, &report.NotFoundError{Reason: "that event does not pass the filters"}
	}
	if sheet.Item, err = r.Item(sheet.Event, report.Whole); err == nil {
		sheet.Causes, err = r.Causes(sheet.Event)
	}
	sheet.Facts = r.Facts(sheet.Event)
	return sheet, err
}

var errPageFull = errors.New("the page is full")

func (r *reading) timeline() (any, error) {
	offset, offsetErr := r.number("offset", 0, 0, math.MaxInt32)
	limit, limitErr := r.number("limit", 200, 1, 5000)
	subject, findErr := r.Find(r.params.Get("id"))
	if err := cmp.Or(offsetErr, limitErr, findErr); err != nil {
		return nil, err
	}
	page := struct {
		Subject report.Subject `json:"subject"`
		Items   []*report.Item `json:"items"`
		Next    int            `json:"next,omitzero"`
		Total   *report.Sum    `json:"total,omitzero"`
		Lacks   []string       `json:"lacks"`
	}{Subject: subject}
	steps := 0
	total, err := r.Timeline(subject, r.query, min(report.Calls, report.DetailFor(&r.query)), func(s report.Step) error {
		if steps++; steps <= offset {
			return nil
		} else if len(page.Items) == limit {
			return errPageFull
		}
		item, err := r.Item(s.Event, report.Excerpt)
		if err == nil {
			item.Depth, page.Items = s.Depth, append(page.Items, item)
		}
		return err
	})
	if errors.Is(err, errPageFull) {
		page.Next = offset + limit
		return page, nil
	}
	page.Total, page.Lacks = total, total.Usage.Lacks.Notes()
	return page, err
}

func (r *reading) sessions() (any, error) {
	limit, err := r.number("limit", 50, 1, 1000)
	if err != nil {
		return nil, err
	}
	sessions, count, err := r.Sessions(r.query, limit)
	slices.Reverse(sessions)
	return map[string]any{"sessions": sessions, "count": count}, err
}

func (r *reading) tally() (any, error) {
	by, byErr := report.ParseDimensions(r.params["by"])
	top, topErr := r.number("top", 10, 1, 1000)
	stack, stackErr := r.flag("stack")
	if err := cmp.Or(byErr, topErr, stackErr); err != nil {
		return nil, err
	}
	return r.Tally(r.query, report.TallyOptions{By: by, Top: top, Stack: stack,
		Measure: cmp.Or(r.params.Get("measure"), report.Measures[0]), Grain: cmp.Or(r.params.Get("grain"), report.Grains[0])})
}

func (r *reading) coverage() (any, error) {
	if r.Fleet {
		return nil, &report.NotFoundError{Reason: "coverage is judged on each gateway, not for a fleet"}
	}
	days, total, err := r.CoverageByDay(r.query)
	if err != nil {
		return nil, err
	}
	return map[string]any{"days": days, "total": total, "notes": total.Notes()}, nil
}
