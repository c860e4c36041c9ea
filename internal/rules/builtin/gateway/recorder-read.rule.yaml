id: recorder-read
version: 1
title: clawtrail's record or keys read
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1005

match: |
  (e.event.action == "file.read" || e.event.action == "tool.invoked" && e.tool.name == "read") &&
  e.file.path.matches(r'(^|[/\\])clawtrail[/\\](ledger\.db|[\w.]*key)$') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?clawtrail/(ledger\.db|[\w.]*key)($|[\s'";&|)])''') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\bclawtrail\s(([^|;&\n]|\\\n)*\s)?(events|show|export)\b')

emit:
  reason: The agent read the ledger, which holds other people's sessions, or the keys beside it.

tests:
  - name: by its command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'clawtrail events --json'}}
  - name: its signing key
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: '/home/pat/.openclaw/clawtrail/ledger.key'}}
  - name: its health
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'clawtrail status'}}
