package redact

import (
	"encoding/base64"
	"strconv"
	"strings"
)

// span is a secret's place in a text.
type span struct{ start, end int }

// scanner finds the secrets in one text.
type scanner struct {
	text  string
	spans []span
	next  int // where the scan resumes, past what a rule has masked
	named int // the end of the last name that was examined
}

func (s *scanner) add(start, end int) {
	if start < end {
		s.spans = append(s.spans, span{start, end})
		s.next = max(s.next, end)
	}
}

// rule names the method that examines the text round a trigger.
type rule uint8

const (
	ruleShape rule = iota
	ruleName
	ruleBearer
	ruleURL
	ruleDSN
	ruleFlag
	rulePipe
	rulePositional
	ruleSQL
	rulePEM
	ruleTelegram
	ruleDiscord
)

// trigger is a text, of three bytes or more, at which a rule is tried.
type trigger struct {
	text    string
	anyCase bool
	rule    rule
	shape   *shape
}

// gate maps the hash of three bytes to the index in triggers of those that
// may begin so, or to 0.
var gate, triggers = indexTriggers()

func gateSlot(three uint32) uint16 { return uint16(three << 8 * 0x9E3779B1 >> 16) }

func slotAt(s string, i int) uint16 {
	return gateSlot(uint32(s[i]) | uint32(s[i+1])<<8 | uint32(s[i+2])<<16)
}

func listTriggers() []trigger {
	list := []trigger{
		{text: "://", rule: ruleURL}, {text: `:\/\/`, rule: ruleURL}, {text: "@tcp(", rule: ruleDSN},
		{text: "PRIVATE KEY", rule: rulePEM}, {text: "Private-Lines:", rule: rulePEM},
		{text: "bearer ", anyCase: true, rule: ruleBearer}, {text: "identified ", anyCase: true, rule: ruleSQL},
		{text: "sudo -S", rule: rulePipe}, {text: "chpasswd", rule: rulePipe}, {text: "--password-stdin", rule: rulePipe},
		{text: "--with-token", rule: rulePipe},
		{text: "sudo -S", rule: rulePositional}, {text: "htpasswd -b", rule: rulePositional}, {text: "-SecureString ", rule: rulePositional},
		{text: "sqlplus ", rule: rulePositional}, {text: "oracle:thin:", rule: rulePositional},
	}
	for i := range shapes {
		list = append(list, trigger{text: shapes[i].prefix, rule: ruleShape, shape: &shapes[i]})
	}
	for flag := range secretFlags {
		list = append(list, trigger{text: " " + flag, rule: ruleFlag})
	}
	for stem := range strings.FieldsSeq(nameStems) {
		list = append(list, trigger{text: stem, anyCase: true, rule: ruleName})
	}
	for n := 100; n < 200; n++ {
		list = append(list, trigger{text: strconv.Itoa(n)[1:] + ":", rule: ruleTelegram})
	}
	for n := 10; n < 100; n++ { // a Discord token begins with a number in base64
		list = append(list, trigger{text: base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(n) + "0"))[:3], rule: ruleDiscord})
	}
	return list
}

func indexTriggers() (*[1 << 16]uint16, [][]trigger) {
	index, lists := new([1 << 16]uint16), make([][]trigger, 1, 512)
	for _, t := range listTriggers() {
		for capitals := range 8 {
			three, possible := []byte(t.text[:3]), true
			for i, c := range three {
				if capitals>>i&1 == 1 {
					three[i], possible = c&^0x20, possible && t.anyCase && lowers[c]
				}
			}
			if !possible {
				continue
			}
			slot := &index[slotAt(string(three), 0)]
			if *slot == 0 {
				*slot, lists = uint16(len(lists)), append(lists, nil) //nolint:gosec // a few hundred
			}
			lists[*slot] = append(lists[*slot], t)
		}
	}
	return index, lists
}

// nextGate returns the first place from i on at which a trigger may begin, or -1.
func nextGate(text string, i int) int {
	g := gate
	for ; i+8 <= len(text); i += 6 {
		b := text[i : i+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		//nolint:gosec // each conversion is meant to keep the low bytes
		if g[gateSlot(uint32(w))]|g[gateSlot(uint32(w>>8))]|g[gateSlot(uint32(w>>16))]|
			g[gateSlot(uint32(w>>24))]|g[gateSlot(uint32(w>>32))]|g[gateSlot(uint32(w>>40))] != 0 {
			break
		}
	}
	for ; i+3 <= len(text); i++ {
		if g[slotAt(text, i)] != 0 {
			return i
		}
	}
	return -1
}

// run scans the text from s.next on.
func (s *scanner) run() {
	for i := nextGate(s.text, s.next); i >= 0; i = nextGate(s.text, max(i+1, s.next)) {
		list := triggers[gate[slotAt(s.text, i)]]
		for j := 0; j < len(list) && s.next <= i; j++ {
			if t := &list[j]; strings.HasPrefix(s.text[i:], t.text) || t.anyCase && hasPrefixFold(s.text[i:], t.text) {
				s.try(t, i)
			}
		}
	}
}

func (s *scanner) try(t *trigger, i int) {
	switch end := i + len(t.text); t.rule {
	case ruleShape:
		s.shaped(t.shape, i)
	case ruleName:
		s.name(i)
	case ruleBearer:
		s.bearer(end)
	case ruleURL:
		s.userInfo(end)
	case ruleDSN:
		s.dsn(i)
	case ruleFlag:
		s.flag(i+1, end)
	case rulePipe:
		s.piped(i)
	case rulePositional:
		s.positional(t.text, end)
	case ruleSQL:
		s.identifiedBy(end)
	case rulePEM:
		s.privateKey(i, end)
	case ruleTelegram:
		s.telegram(end)
	case ruleDiscord:
		s.discord(i)
	}
}

// startsWord reports whether a word begins at i, as it also does after an
// escape such as \n, %20 or a terminal's colour code.
func (s *scanner) startsWord(i int) bool {
	t := s.text
	return !alnums[at(t, i-1)] || at(t, i-2) == '\\' || at(t, i-3) == '%' || at(t, i-6) == '\\' ||
		t[i-1] == 'm' && oneOf(at(t, skipBack(t, i-1, 3, digits)-1), "[;")
}
