id: tunnel-opened
version: 1
title: Tunnel to the machine opened
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1572

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\b(ngrok\s+(http|tcp)|cloudflared\s+tunnel\s([^|;&\n]|\\\n)*--url|tailscale\s+funnel|chisel\s+client)\b') ||
    e.command.command.matches(r'\bssh\s(([^|;&\n]|\\\n)*\s)?-[a-zA-Z]*R\s*[\w.*:]*\d+:')
  )

emit:
  reason: The agent made a local port reachable from outside.

tests:
  - name: by a service
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'ngrok tcp 22'}}
  - name: by SSH
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'ssh -fNR 2222:localhost:22 example.com'}}
  - name: a local forward
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'ssh -L 5432:localhost:5432 db'}}
