package redact

import "strings"

// secondArgument masks the password in `auth=("bob", "x")`, whose bracket opens at i.
func (s *scanner) secondArgument(i int) {
	t := upTo(s.text, i+256)
	comma := strings.IndexAny(t[i+1:], ",()[]\n") + i + 1
	if t[comma] != ',' {
		return
	}
	if i = skip(t, comma+1, blanks); opensQuote(t, i) {
		s.value(assignment{class: certain, form: spaced}, i)
	}
}

// tableCell masks the values of a name whose Markdown cell ends at bar: the next cell, or the column below.
func (s *scanner) tableCell(a assignment, start, bar int) {
	t := s.text
	if a.class == ordinary || !blanks[t[bar-1]] || at(t, skipBack(t, start, 8, cellPadding)-1) != '|' {
		return
	}
	lineEnd := "\n"
	if !strings.Contains(upTo(t[bar:], 512), lineEnd) {
		lineEnd = `\n` // inside JSON
	}
	n := strings.Index(upTo(t[bar:], 512), lineEnd)
	if n < 0 || !isTableRule(t[bar+n+len(lineEnd):]) {
		s.wholeCell(a, bar+1)
		return
	}
	head := t[max(0, bar-512):bar]
	column := strings.Count(head[strings.LastIndex(head, lineEnd)+1:], "|")
	_, rows, _ := strings.Cut(t[bar+n+len(lineEnd):], lineEnd)
	for at(rows, 0) == '|' && !isTableRule(rows) {
		row, rest, _ := strings.Cut(rows, lineEnd)
		inner := scanner{text: t[:len(t)-len(rows)+len(row)], spans: s.spans} // s has yet to scan the other cells
		for range column {
			_, row, _ = strings.Cut(row, "|")
		}
		inner.wholeCell(a, len(inner.text)-len(row))
		s.spans, rows = inner.spans, rest
	}
}

// wholeCell masks the cell at i if it is one word, and no path or model's name.
func (s *scanner) wholeCell(a assignment, i int) {
	t := upTo(s.text, i+512)
	i = skip(t, i, blanks)
	cell, _, _ := strings.Cut(t[i:], "|")
	if cell = strings.Trim(cell, " `"); !strings.Contains(cell, " ") && (!strings.Contains(cell, "/") || all(cell, base64Text)) {
		s.value(a, i)
	}
}

var (
	cellPadding = chars(" \t*`")
	ruleChars   = chars("|-: ")
)

// isTableRule reports whether text begins with the line under a table's head.
func isTableRule(text string) bool {
	text = upTo(text, 16)
	return at(text, 0) == '|' && strings.Contains(text[:skip(text, 0, ruleChars)], "--")
}

// positional masks the password that a program, whose name ends at i, takes without a flag.
func (s *scanner) positional(program string, i int) {
	line := upTo(s.text, i+256)[i:]
	if n := strings.IndexAny(line, "\n;|&"); n >= 0 {
		line = line[:n]
	}
	a := assignment{name: program, class: certain, form: flagged}
	switch program {
	case "htpasswd -b": // the last argument
		if line = strings.TrimRight(line, " \r"); strings.Count(line, " ") >= 2 {
			s.value(a, i+strings.LastIndexByte(line, ' ')+1)
		}
	case "sudo -S":
		if n := strings.Index(line, "<<<"); n >= 0 {
			s.value(a, i+skip(line, n+len("<<<"), blanks))
		}
	case "-SecureString ":
		if opensQuote(line, 0) {
			s.value(a, i)
		}
	default: // Oracle's user/password@host
		slash := skip(line, 0, wordChars)
		if end := strings.IndexAny(line, "@ "); at(line, slash) == '/' && at(line, end) == '@' {
			s.password(i+slash+1, i+end)
		}
	}
}
