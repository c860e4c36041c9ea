id: tool-loop
version: 1
title: Tool loop
severity: low
status: stable
posture: detect
taxonomy:
  owasp_llm: LLM10

correlation:
  scope: session
  window: 5m
  same: [tool.name, gen_ai.tool.call.arguments]
  steps:
    - id: first
      match: &again |
        e.event.action == "tool.invoked" && e.gen_ai.tool.call.arguments != "" && e.tool.name != "process"
    - {id: second, match: *again}
    - {id: third, match: *again}
    - {id: fourth, match: *again}
    - {id: fifth, match: *again}
    - {id: sixth, match: *again}
    - {id: seventh, match: *again}
    - {id: eighth, match: *again}
    - {id: ninth, match: *again}
    - {id: tenth, match: *again}

emit:
  reason: The agent made the same call, with the same arguments, ten times in five minutes.

tests:
  - name: ten alike
    verdict: match
    events:
      - &e0 {event: {action: tool.invoked}, tool: {name: read}, gen_ai: {tool: {call: {arguments: {path: a.txt}}}}}
      - *e0
      - *e0
      - *e0
      - *e0
      - *e0
      - *e0
      - *e0
      - *e0
      - *e0
  - name: one differs
    verdict: no_match
    events:
      - &n0 {event: {action: tool.invoked}, tool: {name: read}, gen_ai: {tool: {call: {arguments: {path: a.txt}}}}}
      - *n0
      - *n0
      - *n0
      - *n0
      - *n0
      - *n0
      - *n0
      - *n0
      - {event: {action: tool.invoked}, tool: {name: read}, gen_ai: {tool: {call: {arguments: {path: b.txt}}}}}
  - name: polling a command
    verdict: no_match
    events:
      - &n1 {event: {action: tool.invoked}, tool: {name: process}, gen_ai: {tool: {call: {arguments: {action: poll}}}}}
      - *n1
      - *n1
      - *n1
      - *n1
      - *n1
      - *n1
      - *n1
      - *n1
      - *n1
