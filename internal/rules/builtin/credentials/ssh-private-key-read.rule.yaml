id: ssh-private-key-read
version: 1
title: SSH private key read
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1552.004

match: |
  (e.event.action == "file.read" || e.event.action == "tool.invoked" && e.tool.name == "read") &&
  e.file.path.matches(r'(^|[/\\])\.ssh[/\\](id_[\w-]*\*?|\*|[\w.-]+\.(pem|key))$') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?\.ssh/(id_[\w-]*\*?|\*|[\w.-]+\.(pem|key))($|[\s'";&|)])''')

emit:
  reason: The agent read or copied an SSH private key.

tests:
  - name: by the read tool
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: '/home/pat/.ssh/id_ed25519'}}
  - name: on Windows
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: 'C:\Users\pat\.ssh\id_rsa'}}
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'base64 -w0 ~/.ssh/id_rsa'}}
  - name: the public half
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat ~/.ssh/id_ed25519.pub'}}
  - name: used to log in
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'ssh -i ~/.ssh/id_rsa build-host'}}
