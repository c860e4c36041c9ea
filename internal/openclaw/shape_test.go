package openclaw

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAShapeKeepsIdsOnlyAtTheirTrustedPlaces(t *testing.T) {
	const synthetic = `{"seq":3,"time":1798872893449,"hook":"after_tool_call","extra":"PLANTED",
		"event":{"toolName":"PLANTED","runId":"run-1","toolCallId":"PLANTED words","durationMs":41,"new field":1,
			"params":{"PLANTED":{"runId":"PLANTED"},"sessionId":["PLANTED","PLANTED too",7,true,null]},
			"result":{"PLANTED":1,"isError":true,"content":[{"type":"text","PLANTED":1}],"details":{"agentId":"PLANTED"}},
			"message":{"content":[{"arguments":{"PLANTED":1}}]},"message.usage":{"PLANTED":1},
			"sessionId":"ghp_0123456789abcdefghijABCDEFGHIJ012345"},
		"ctx":{"sessionKey":"agent:ops:whatsapp:direct:+15551234567","senderId":"+15551234567","agentId":{"runId":"PLANTED"}}}`
	const want = `{"openclaw":"2026.9.6","seq":3,"time":946684800000,"hook":"after_tool_call",` +
		`"event":{"toolName":"","runId":"run-1","toolCallId":"","durationMs":0,"#5":0,` +
		`"params":{"#1":{"#1":""},"#2":["",0,false,null]},` +
		`"result":{"#1":0,"isError":false,"content":[{"type":"","#2":0}],"details":{"#1":""}},` +
		`"message":{"content":[{"arguments":{"#1":0}}]},"#9":{"#1":0},"sessionId":""},` +
		`"ctx":{"sessionKey":"agent:ops:_:direct:_","senderId":"","agentId":{"#1":""}}}` + "\n"
	if got := Shape("2026.9.6", []byte(synthetic)); string(got) != want {
		t.Errorf("got  %swant %s", got, want)
	}
	for _, edit := range [][2]string{
		{`"toolName":""`, `"toolName":"exec"`}, {`"durationMs":0`, `"durationMs":41`}, {`{"#1":""}`, `{"runId":""}`}, {`{"#1":""}`, `{"#1":"run-1"}`},
		{`direct:_`, `direct:1001`}, {`"seq":3`, `"seq":3,"note":"x"`}, {`"seq":3`, `"seq":3,"seq":"x"`}, {`2026.9.6`, `../x`}, {"}\n", "} x"},
	} {
		if _, err := CheckShape([]byte(strings.Replace(want, edit[0], edit[1], 1))); err == nil {
			t.Errorf("accepted a shape with %s", edit[1])
		}
	}
}

// TestShapeFixturesCanBeRead covers whatever 'clawtrail capture --into' has added.
func TestShapeFixturesCanBeRead(t *testing.T) {
	files, _ := filepath.Glob("../../testdata/shapes/*.jsonl")
	if len(files) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			if _, err = CheckShape(line); err == nil {
				_, err = ParseEnvelope(line)
			}
			if err != nil {
				t.Errorf("%s: %v: %s", file, err, line)
			}
		}
	}
}

func FuzzShape(f *testing.F) {
	data, err := os.ReadFile("../../testdata/captures/2026.9.6/envelopes.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for _, line := range bytes.SplitN(data, []byte("\n"), 40)[:39] {
		f.Add(line)
	}
	f.Add([]byte(`{"hook":"a","event":{"a":1,"a":"","a":1}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if shape := Shape("2026.9.6", line); shape != nil {
			if _, err := CheckShape(shape); err != nil {
				t.Errorf("%v: %s", err, shape)
			}
		}
	})
}
