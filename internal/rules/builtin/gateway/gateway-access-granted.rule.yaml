id: gateway-access-granted
version: 1
title: New person or device let in
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1098

match: |
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\bopenclaw\s(([^|;&\n]|\\\n)*\s)?(pairing|devices|nodes)\s+approve\b')

emit:
  reason: The agent approved a pairing request, which gives somebody access to the gateway.

tests:
  - name: a chat user
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw pairing approve telegram ABCD1234'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw pairing list telegram'}}
