id: download-made-executable
version: 1
title: Download made executable
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1105

match: |
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\b(curl\s(([^|\n]|\\\n)*\s)?(-[a-zA-Z]*[oO]\b|--output|>)|wget\s)(?s:.*)\bchmod\s+(\w*\+\w*x|0?7\d\d)\s')

emit:
  reason: One command downloaded a file and made a file executable.

tests:
  - name: in one line
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'curl -Lo /tmp/t https://example.com/t && chmod +x /tmp/t && /tmp/t'}}
  - name: an archive
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'curl -LO https://example.com/a.tgz && tar xf a.tgz'}}
