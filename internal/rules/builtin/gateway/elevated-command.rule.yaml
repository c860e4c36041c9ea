id: elevated-command
version: 1
title: Command run outside the sandbox
severity: low
status: stable
posture: enforce-capable
taxonomy:
  owasp_llm: LLM06

match: |
  e.event.action in ["tool.invoked", "command.executed"] && e.command.elevated

emit:
  reason: The agent asked for a command to run elevated, on the host.

tests:
  - name: elevated
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: ls, elevated: true}}
  - name: not elevated
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: ls}}
