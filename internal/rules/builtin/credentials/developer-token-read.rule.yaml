id: developer-token-read
version: 1
title: Stored access token read
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1552.001

match: |
  (e.event.action == "file.read" || e.event.action == "tool.invoked" && e.tool.name == "read") &&
  e.file.path.matches(r'(^|[/\\])(\.netrc|\.git-credentials|\.pypirc|\.pgpass|\.vault-token|\.config[/\\]gh[/\\]hosts\.yml|\.cargo[/\\]credentials(\.toml)?)$') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?(\.netrc|\.git-credentials|\.pypirc|\.pgpass|\.vault-token|\.config/gh/hosts\.yml|\.cargo/credentials(\.toml)?)($|[\s'";&|)])''')

emit:
  reason: The agent read a file that holds the password or token of a code host, registry or database.

tests:
  - name: by the read tool
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: '/root/.git-credentials'}}
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat ~/.netrc'}}
  - name: plain git settings
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat ~/.gitconfig'}}
