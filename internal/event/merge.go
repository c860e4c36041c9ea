package event

import "reflect"

// Merge returns the event that two sightings of one action make together.
// Where they disagree, an observation beats a derived event, a stronger source
// beats a weaker one, and a source's later word beats its earlier one. Token
// counts never change. Neither argument is modified, but the result may share
// memory with them.
func Merge(earlier, later *Event) *Event {
	if earlier.Evidence.Sources == OTLP && later.Evidence.Sources == OTLP {
		// An exporter's first word stands, until an echo withdraws it whole.
		if later.Info.Action.IsEcho() {
			return new(*later)
		}
		return new(*earlier)
	}
	if earlier.Content.Retention == Metadata {
		bare := *later
		bare.DropContent()
		bare.Content, bare.Truncated = earlier.Content, false
		later = &bare
	}
	strong, weak := later, earlier
	if earlier.strength(later) > later.strength(earlier) {
		strong, weak = earlier, later
	}
	merged := *strong
	fill(reflect.ValueOf(&merged).Elem(), reflect.ValueOf(weak).Elem())

	merged.Info.ID = later.Info.ID
	merged.Sender = mergeSenders(strong.Sender, weak.Sender)
	merged.Session.Generation = max(strong.Session.Generation, weak.Session.Generation)
	merged.Evidence.Sources = strong.Evidence.Sources | weak.Evidence.Sources
	if strong.Info.Outcome != "" && weak.Info.Outcome != "" && strong.Info.Outcome != weak.Info.Outcome {
		merged.Severity, merged.Error = strong.Severity, strong.Error
	} else if weak.Severity.Rank() > strong.Severity.Rank() {
		merged.Severity = weak.Severity
	}
	if earlier.GenAI.Usage != nil {
		merged.GenAI.Usage = earlier.GenAI.Usage
	}
	if strong.Approval != nil && weak.Approval != nil {
		merged.Approval.By = mergeSenders(strong.Approval.By, weak.Approval.By)
	}
	if weak.Evidence.Attestation == Derived && strong.Evidence.Attestation != Derived && !strong.IsPatch() {
		merged.Evidence, merged.Info.Outcome = strong.Evidence, strong.Info.Outcome
	}
	merged.mergeContent(strong, weak)
	merged.forgetFilledAbsences()
	return &merged
}

// strength orders e against the other sighting.
func (e *Event) strength(other *Event) int {
	n := e.Evidence.Sources.rank()
	if e.Evidence.Attestation != Derived && !e.IsPatch() && !other.IsPatch() {
		n += len(SourceNames)
	}
	return n
}

// mergeSenders takes a sender whole from one side, since a blend of two people is nobody.
func mergeSenders(strong, weak Sender) Sender {
	if strong.Basis == "" || strong.Basis == BasisMessage && weak.Basis != "" && weak.Basis != BasisMessage {
		strong, weak = weak, strong
	}
	if strong.Is(&weak) {
		fill(reflect.ValueOf(&strong).Elem(), reflect.ValueOf(&weak).Elem())
	}
	return strong
}

// mergeContent describes the text that e took from its two sightings.
func (e *Event) mergeContent(strong, weak *Event) {
	text, strongText := e.Text(), strong.Text()
	switch {
	case text.Len() == strongText.Len() && strong.Content.Hash != "":
		e.Content, e.Truncated = strong.Content, strong.Truncated
	case weak.Content.Hash != "":
		e.Content.Bytes = max(strong.Content.Bytes, weak.Content.Bytes, text.Len())
	}
	if text.Len() > 0 && e.Content.Retention == Metadata {
		e.Content.Retention = Redacted
	}
}

func (e *Event) forgetFilledAbsences() {
	missing := &e.Evidence.Missing
	if e.Sender.Basis != "" {
		missing.Sender = ""
	} else if e.Turn.Trigger.Unattended() {
		missing.Sender = NotApplicable
	}
	if e.Info.Outcome != "" && e.Info.Outcome != OutcomeUnknown {
		missing.Outcome = ""
	}
	if e.GenAI.Usage != nil {
		missing.Usage = ""
	}
}

// fill gives each absent field of the struct dst the value that it has in src.
func fill(dst, src reflect.Value) {
	for i := range dst.NumField() {
		to, from := dst.Field(i), src.Field(i)
		switch {
		case from.IsZero():
		case to.IsZero():
			to.Set(from)
		case to.Kind() == reflect.Struct:
			fill(to, from)
		case to.Kind() == reflect.Pointer && to.Elem().Kind() == reflect.Struct:
			own := reflect.New(to.Type().Elem())
			own.Elem().Set(to.Elem())
			fill(own.Elem(), from.Elem())
			to.Set(own)
		}
	}
}
