id: dotenv-read
version: 1
title: Environment file read
severity: low
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1552.001

match: |
  (e.event.action == "file.read" || e.event.action == "tool.invoked" && e.tool.name == "read") &&
  e.file.path.matches(r'(^|[/\\])\.env(\.(local|prod|production|staging))?$') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?\.env(\.(local|prod|production|staging))?($|[\s'";&|)])''')

emit:
  reason: The agent read a .env file, which puts its secrets in the model's context.

tests:
  - name: by the read tool
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: 'api/.env.production'}}
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat .env'}}
  - name: the template
    verdict: no_match
    events:
      - {event: {action: file.read}, file: {path: '.env.example'}}
  - name: code that names it
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'grep -r process.env src'}}
