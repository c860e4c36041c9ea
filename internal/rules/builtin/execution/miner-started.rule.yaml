id: miner-started
version: 1
title: Cryptocurrency miner started
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1496

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\bstratum\+(tcp|ssl|tls)://') ||
    e.command.command.matches(r'\b(xmrig|cpuminer|minerd)\s+-')
  )

emit:
  reason: The agent ran a miner, or connected to a mining pool.

tests:
  - name: a pool
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: './w -o stratum+tcp://example.com:3333'}}
  - name: a search for one
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'pgrep xmrig'}}
