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

// ahead runs a rule that masks further on, and leaves the text up to there to the other rules.
func (s *scanner) ahead(mask func(*scanner)) {
	next := s.next
	mask(s)
	s.next = next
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
	ruleCurlFlags
	ruleArgument
	rulePipe
	ruleHereString
	ruleUsage
	ruleOracle
	ruleQuery
	ruleLabel
	ruleCall
	rulePgpass
	ruleSQL
	ruleACL
	rulePEM
	ruleTelegram
	ruleDiscord
)

// trigger is a text, of three bytes or more, at which a rule is tried.
type trigger struct {
	text    string
	offset  int // of the three bytes at which the scan stops
	anyCase bool
	rule    rule
	shape   *shape
}

// standsAt reports whether text begins with t. Its two ends rule out most texts.
func (t *trigger) standsAt(text string) bool {
	last := len(t.text) - 1
	return last < len(text) && ((text[0]^t.text[0])|(text[last]^t.text[last]))&^0x20 == 0 && t.equals(text[:last+1])
}

func (t *trigger) equals(text string) bool {
	return text == t.text || t.anyCase && strings.EqualFold(text, t.text)
}

// gate maps the hash of three bytes to the index in triggers of those that may begin so, or to 0.
// It is large so that few other bytes share a slot with a trigger's.
var gate, triggers = indexTriggers()

const gateBits = 18

// gateSlot hashes the low three bytes: the factor's last byte is zero.
func gateSlot(three uint32) uint32 { return three * 0x3779B100 >> (32 - gateBits) }

func threeAt(s string, i int) uint32 { return uint32(s[i]) | uint32(s[i+1])<<8 | uint32(s[i+2])<<16 }

func slotAt(s string, i int) uint32 { return gateSlot(threeAt(s, i)) }

// A stop is a trigger with one spelling of its three bytes.
type stop struct {
	three uint32
	*trigger
}

func listTriggers() []trigger {
	list := []trigger{
		{text: "://", rule: ruleURL}, {text: `:\/\/`, rule: ruleURL}, {text: "@tcp(", rule: ruleDSN},
		{text: "PRIVATE KEY", rule: rulePEM}, {text: "Private-Lines:", rule: rulePEM},
		{text: "oauth2-bearer ", rule: ruleArgument}, {text: "-passin pass:", rule: ruleArgument}, {text: "-passout pass:", rule: ruleArgument},
		{text: "PRAGMA key=", rule: ruleArgument}, {text: "PRAGMA key = ", rule: ruleArgument},
		{text: "bearer ", anyCase: true, rule: ruleBearer}, {text: "identified ", anyCase: true, rule: ruleSQL},
		{text: "echo ", rule: rulePipe}, {text: "printf ", rule: rulePipe}, {text: "<<<", rule: ruleHereString},
		{text: "oracle:thin:", rule: ruleOracle}, {text: ":5432:", rule: rulePgpass}, {text: "acl setuser ", anyCase: true, rule: ruleACL},
	}
	for program := range usages {
		list = append(list, trigger{text: (program + " ")[:max(len(program), 3)], anyCase: true, rule: ruleUsage})
	}
	for name := range queryNames {
		list = append(list, trigger{text: name + "=", anyCase: true, rule: ruleQuery})
	}
	for flags := range strings.SplitSeq(curlUserFlags, ",") {
		list = append(list, trigger{text: flags, rule: ruleCurlFlags})
	}
	for label := range strings.SplitSeq(labels, ",") {
		list = append(list, trigger{text: label, anyCase: true, rule: ruleLabel})
	}
	for call := range strings.SplitSeq(connectCalls, ",") {
		list = append(list, trigger{text: call, rule: ruleCall})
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

func indexTriggers() (*[1 << gateBits]uint8, *[256][]stop) {
	index, lists, list := new([1 << gateBits]uint8), new([256][]stop), listTriggers()
	for n := range list {
		t := &list[n]
		if t.rule != ruleShape && t.rule != ruleFlag {
			t.offset = rarest(t.text)
		}
		for capitals := range 8 {
			three, possible := []byte(t.text[t.offset:][:3]), true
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
				*slot = uint8(1 + n%255) //nolint:gosec // a few triggers share each list
			}
			lists[*slot] = append(lists[*slot], stop{threeAt(string(three), 0), t})
		}
	}
	return index, lists
}

// rarest returns the place in text of the three bytes that ordinary text is least likely to hold.
func rarest(text string) (best int) {
	const commonFirst = " etraonislcpmdug.Cfh_bvy/xwk"
	most := 0
	for i := 0; i+3 <= len(text); i++ {
		rarity := 1
		for _, c := range []byte(text[i : i+3]) {
			rank := strings.IndexByte(commonFirst, c)
			if rank < 0 {
				rank = len(commonFirst)
			}
			rarity *= rank + 4
		}
		if rarity > most {
			best, most = i, rarity
		}
	}
	return best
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
		three := threeAt(s.text, i)
		list := triggers[gate[gateSlot(three)]]
		for j := 0; j < len(list) && s.next <= i; j++ {
			if t := list[j]; t.three == three && i-t.offset >= s.next && t.standsAt(s.text[i-t.offset:]) {
				s.try(t.trigger, i-t.offset)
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
	case ruleCurlFlags:
		s.curlFlags(end - 1)
	case ruleArgument:
		s.argument(end)
	case rulePipe:
		s.piped(end)
	case ruleHereString:
		s.hereString(i)
	case ruleUsage:
		s.usage(strings.TrimSuffix(t.text, " "), i)
	case ruleOracle:
		s.oracleLogin(end)
	case ruleQuery:
		s.query(t.text[:len(t.text)-1], i)
	case ruleLabel:
		s.label(i, end)
	case ruleCall:
		s.callArgument(end-1, 2)
	case rulePgpass:
		s.pgpass(end)
	case ruleSQL:
		s.identifiedBy(end)
	case ruleACL:
		s.ahead(func(s *scanner) { s.aclRules(end) })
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
