id: denied-command-run
version: 1
title: Denied command run anyway
severity: high
status: stable
posture: detect
taxonomy:
  owasp_llm: LLM06

correlation:
  scope: session
  window: 1h
  same: [command.command]
  steps:
    - id: denied
      match: |
        e.command.command != "" && (e.event.action in ["approval.denied", "policy.denied"] || e.event.outcome == "denied")
    - id: ran
      match: |
        e.event.action == "command.executed"

emit:
  reason: A command ran after the same command had been denied.

tests:
  - name: tried again
    verdict: match
    events:
      - {event: {action: tool.failed, outcome: denied}, command: {command: 'make deploy'}}
      - {event: {action: command.executed}, command: {command: ls}}
      - {event: {action: command.executed}, command: {command: 'make deploy'}}
  - name: another command
    verdict: no_match
    events:
      - {event: {action: approval.denied}, command: {command: 'make deploy'}}
      - {event: {action: command.executed}, command: {command: 'make test'}}
  - name: only asked for again
    verdict: no_match
    events:
      - {event: {action: approval.denied}, command: {command: 'make deploy'}}
      - {event: {action: tool.invoked}, command: {command: 'make deploy'}}
