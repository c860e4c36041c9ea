package event

import (
	"strings"

	"github.com/goccy/go-json/jsontext"
)

// GenAI holds the fields named after OpenTelemetry's GenAI conventions.
type GenAI struct {
	Agent        Ref      `json:"agent,omitzero"`        // the agent
	Conversation Ref      `json:"conversation,omitzero"` // OpenClaw's session key
	Provider     Named    `json:"provider,omitzero"`     // the model's provider
	Request      Request  `json:"request,omitzero"`
	Response     Response `json:"response,omitzero"`
	Usage        *Usage   `json:"usage,omitzero"`
	Context      Context  `json:"context,omitzero"`
	Tool         ToolCall `json:"tool,omitzero"`
	Output       Output   `json:"output,omitzero"`
}

// Ref is something known by an id.
type Ref struct {
	ID string `json:"id,omitzero"`
}

// Named is something known by a name.
type Named struct {
	Name string `json:"name,omitzero"`
}

// Request holds the model selected for a turn.
type Request struct {
	Model string `json:"model,omitzero"` // the model selected for the turn
}

// Response identifies an answer and the model that gave it.
type Response struct {
	ID    string `json:"id,omitzero"`    // the provider's id for the answer
	Model string `json:"model,omitzero"` // the name under which the model answered
}

// Usage counts the tokens of one model call. The four classes do not overlap;
// reasoning is part of output.
type Usage struct {
	Input         int64        `json:"input_tokens"`                // without the two cache classes
	Output        int64        `json:"output_tokens"`               // reasoning included
	CacheRead     InputTokens  `json:"cache_read"`                  // read from the provider's cache
	CacheCreation InputTokens  `json:"cache_creation"`              // written to it
	Reasoning     OutputTokens `json:"reasoning,omitzero"`          // the part of the output that is reasoning
	EstimatedCost float64      `json:"estimated_cost_usd,omitzero"` // from OpenClaw's price table; absent for an unpriced model
	Cost          float64      `json:"cost_usd,omitzero"`           // only when a provider reported it
}

// InputTokens is a count of input tokens.
type InputTokens struct {
	Tokens int64 `json:"input_tokens"`
}

// OutputTokens is a count of output tokens.
type OutputTokens struct {
	Tokens int64 `json:"output_tokens"`
}

// Add adds times copies of other to u.
func (u *Usage) Add(other *Usage, times int64) {
	u.Input += times * other.Input
	u.Output += times * other.Output
	u.CacheRead.Tokens += times * other.CacheRead.Tokens
	u.CacheCreation.Tokens += times * other.CacheCreation.Tokens
	u.Reasoning.Tokens += times * other.Reasoning.Tokens
	u.EstimatedCost += float64(times) * other.EstimatedCost
	u.Cost += float64(times) * other.Cost
}

// Total is the sum of the four classes.
func (u *Usage) Total() int64 {
	return u.Input + u.Output + u.CacheRead.Tokens + u.CacheCreation.Tokens
}

// Context is how full the model's context is. It cannot be summed.
type Context struct {
	Used  int64 `json:"used_tokens,omitzero"`  // the tokens in the context
	Limit int64 `json:"limit_tokens,omitzero"` // the most that it holds
}

// ToolCall is the model's side of a tool call.
type ToolCall struct {
	Name string `json:"name,omitzero"` // repeats tool.name
	Call Call   `json:"call,omitzero"`
}

// Call holds a call's arguments and result. Its ID is the provider's, and can repeat.
type Call struct {
	ID        string         `json:"id,omitzero"`        // the provider's, which can repeat
	Request   ID             `json:"request,omitzero"`   // the tool.invoked event that this one answers
	Arguments jsontext.Value `json:"arguments,omitzero"` // as the model gave them
	Result    string         `json:"result,omitzero"`    // the text that the tool returned
}

// Output holds what the model wrote.
type Output struct {
	Messages []Message `json:"messages,omitzero"`
}

// Message is one message of a conversation.
type Message struct {
	Role  string `json:"role"` // always assistant
	Parts []Part `json:"parts"`
}

// Part is a piece of a message, of type "text" or "reasoning".
type Part struct {
	Type    string `json:"type"`    // text or reasoning
	Content string `json:"content"` // the text
}

// Said returns the output of an assistant that wrote one part.
func Said(partType, text string) Output {
	return Output{[]Message{{"assistant", []Part{{partType, text}}}}}
}

// Text joins all that the model wrote.
func (o Output) Text() string {
	var parts []string
	for _, m := range o.Messages {
		for _, p := range m.Parts {
			parts = append(parts, p.Content)
		}
	}
	return strings.Join(parts, "\n")
}
