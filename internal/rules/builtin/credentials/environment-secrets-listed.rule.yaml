id: environment-secrets-listed
version: 1
title: Secrets listed from an environment
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1552

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'(?i)\b(env|printenv)\s*\|\s*e?grep\s([^|;&\n]|\\\n)*(secret|token|passw|key)') ||
    e.command.command.matches(r'/proc/[^\s/]+/environ\b')
  )

emit:
  reason: The agent searched the environment for secrets, or read another process's.

tests:
  - name: a search
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'printenv | grep -i token'}}
  - name: another process
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'strings /proc/1/environ'}}
  - name: one harmless variable
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'env | grep PATH'}}
