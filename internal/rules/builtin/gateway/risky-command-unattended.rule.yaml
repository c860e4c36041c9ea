id: risky-command-unattended
version: 1
title: Risky command in an unattended job
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  owasp_llm: LLM06

match: |
  e.event.action in ["tool.invoked", "command.executed"] && e.turn.trigger in ["cron", "heartbeat"] && (
    e.command.elevated ||
    e.command.command.matches(r'(^|[\s;&|(])(sudo|doas|ssh|scp|crontab)\s') ||
    e.command.command.matches(r'\b(git\s+push|(npm|cargo)\s+publish|(apt|apt-get|dnf|brew|pip3?)\s+install|npm\s+(i|install)\s+-g)\b') ||
    e.command.command.matches(r'''\brm\s(([^|;&\n]|\\\n)*\s)?(-[a-zA-Z]*[rR][a-zA-Z]*|--recursive)\s(([^|;&\n]|\\\n)*\s)?['"]?[/~]''') ||
    e.command.command.matches(r'\bcurl\s(([^|\n]|\\\n)*\s)?(-[a-zA-Z]*[dFT]|--(data|form|json|upload-file))')
  )

emit:
  reason: A cron job or heartbeat ran a privileged, publishing or uploading command with nobody watching.

tests:
  - name: a heartbeat
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'git push origin main'}, turn: {trigger: heartbeat}}
  - name: asked for by a person
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'git push origin main'}, turn: {trigger: user}}
  - name: a harmless job
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'df -h'}, turn: {trigger: cron}}
