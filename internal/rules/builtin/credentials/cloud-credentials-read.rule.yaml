id: cloud-credentials-read
version: 1
title: Cloud credentials read
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1552.001

match: |
  (e.event.action == "file.read" || e.event.action == "tool.invoked" && e.tool.name == "read") &&
  e.file.path.matches(r'(^|[/\\])(\.aws[/\\]credentials|\.kube[/\\]config|\.config[/\\]gcloud[/\\]\w*credentials\.(db|json)|\.azure[/\\]\w*[tT]oken\w*\.json|\.docker[/\\]config\.json)$') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?(\.aws/credentials|\.kube/config|\.config/gcloud/\w*credentials\.(db|json)|\.azure/\w*[tT]oken\w*\.json|\.docker/config\.json)($|[\s'";&|)])''')

emit:
  reason: The agent read or copied the credentials of a cloud, cluster or image registry.

tests:
  - name: by the read tool
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: '~/.aws/credentials'}}
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'grep token "$HOME/.kube/config"'}}
  - name: settings without secrets
    verdict: no_match
    events:
      - {event: {action: file.read}, file: {path: '~/.aws/config'}}
  - name: used by its own client
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'kubectl --kubeconfig ~/.kube/config get pods'}}
