package recorder

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

// callLine is a synthetic envelope whose command is followed by another argument. It is three deep and has 12 values, that one included.
func callLine(command, argument string) string {
	return `{"seq":1,"time":1798872893449,"hook":"before_tool_call","ctx":{"runId":"r","sessionId":"s"},` +
		fmt.Sprintf(`"event":{"toolName":"exec","toolCallId":%q,"params":{"command":%[1]q,"more":%s}}}`, command, argument) + "\n"
}

func TestALineAtALimitIsRecordedAndOnePastItIsAGap(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	list := func(n int) string { return "[" + strings.Repeat("0,", n-1) + "0]" }
	padded := func(command string, size int) string {
		line := callLine(command, "0")
		return line[:len(line)-1] + strings.Repeat(" ", size-len(line)) + "\n"
	}
	s := newSite(t, "")
	s.recordLines(
		callLine("kept 1", nested(128-3)), callLine("lost", nested(128-2)),
		callLine("kept 2", list(100_000-12)), callLine("lost", list(100_000-11)),
		padded("kept 3", 16<<20), padded("lost", 16<<20+1),
		callLine("kept 4", `"`+strings.Repeat(`[,\"`, 100_001)+`"`),
	)
	var got []string
	for _, e := range s.events(ledger.Query{Actions: []string{"tool.invoked"}}) {
		got = append(got, e.Command.Command)
	}
	for _, e := range s.events(ledger.Query{Actions: []string{"health.gap"}}) {
		got = append(got, strings.TrimPrefix(e.Message, "an envelope could not be read: "))
	}
	want := "kept 1; kept 2; kept 3; kept 4; it is nested more than 128 deep; it has more than 100000 values; it is longer than 16 MiB"
	if strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}

func TestAHalfSentLongLineHoldsUpNoShortOne(t *testing.T) {
	s := newSite(t, "")
	defer s.serve()(nil)
	stalled, _ := s.connect([]byte(`{"hello":1,"boot":"stalled"}` + "\n"))
	defer stalled.conn.Close()
	stalled.send([]byte(strings.Repeat(" ", 4*lineBuffer)))
	l, _ := s.connect([]byte(syntheticHello))
	l.send([]byte(callLine("short", "0")))
	l.finish(1)
	stalled.send([]byte(callLine("long", "0"))) // which fails if it has timed out meanwhile
	stalled.finish(1)
}

func TestNewBootsAreBoundedAndKnownOnesReturn(t *testing.T) {
	in := newIngest(nil)
	for i := range 256 {
		must(t, in.arrive(fmt.Sprint(i)))
		in.leave(fmt.Sprint(i))
	}
	if in.arrive("new") == nil {
		t.Error("boot 257 was let in")
	}
	must(t, in.arrive("7"))
	in.left["8"] = in.left["8"].Add(-2 * reconnectGrace)
	must(t, in.arrive("new"))
}
