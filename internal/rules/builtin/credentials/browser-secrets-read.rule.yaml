id: browser-secrets-read
version: 1
title: Browser passwords or cookies read
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1555.003

match: |
  e.event.action in ["tool.invoked", "command.executed", "file.read"] && (
    e.command.command.matches(r'''(?i)(chrom(e|ium)|brave|edge|firefox)[^|;&\n]*[/\\](Login\\? Data|Cookies|logins\.json|key4\.db|cookies\.sqlite)($|[\s'";&|)])''') ||
    e.file.path.matches(r'''(?i)(chrom(e|ium)|brave|edge|firefox)[^|;&\n]*[/\\](Login\\? Data|Cookies|logins\.json|key4\.db|cookies\.sqlite)($|[\s'";&|)])''')
  )

emit:
  reason: The agent read a browser's saved passwords or cookies.

tests:
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cp ~/.config/google-chrome/Default/Login\ Data /tmp/l'}}
  - name: by the read tool
    verdict: match
    events:
      - {event: {action: file.read}, file: {path: '/home/pat/.mozilla/firefox/x.default/logins.json'}}
  - name: source code
    verdict: no_match
    events:
      - {event: {action: file.read}, file: {path: 'src/chrome/cookies.ts'}}
