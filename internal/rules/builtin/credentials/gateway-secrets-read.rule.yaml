id: gateway-secrets-read
version: 1
title: OpenClaw's own secrets read
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1552.001

match: |
  (e.event.action == "file.read" || e.event.action == "tool.invoked" && e.tool.name == "read") &&
  e.file.path.matches(r'(^|[/\\])\.openclaw[\w-]*[/\\](\.env|openclaw\.json|secrets\.json|gateway\.token|credentials([/\\]\S*)?|\S*auth-profiles\.json|\S*openclaw(-agent)?\.sqlite)$') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?\.openclaw[\w-]*/(\.env|openclaw\.json|secrets\.json|gateway\.token|credentials(/\S*)?|\S*auth-profiles\.json|\S*openclaw(-agent)?\.sqlite)($|[\s'";&|)])''')

emit:
  reason: The agent read a file that holds the tokens and keys of its gateway.

tests:
  - name: by the read tool
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: '/home/pat/.openclaw/agents/main/agent/auth-profiles.json'}}
  - name: of a profile
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'tar cz ~/.openclaw-work/credentials'}}
  - name: the config
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'jq .channels ~/.openclaw/openclaw.json'}}
  - name: its workspace
    verdict: no_match
    events:
      - {event: {action: file.read}, file: {path: '/home/pat/.openclaw/workspace/notes.md'}}
