id: setuid-granted
version: 1
title: Program given lasting privileges
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1548.001

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\bchmod\s+(-\w+\s+)*([ua]*\+[rwx]*s[rwx]*|0?[46][0-7]{3})\s') ||
    e.command.command.matches(r'\bsetcap\s([^|;&\n]|\\\n)*cap_(setuid|sys_admin|dac_override)')
  )

emit:
  reason: The agent let a program run with its owner's privileges.

tests:
  - name: by name
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'chmod u+s /tmp/sh'}}
  - name: by number
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo chmod 4755 ./helper'}}
  - name: plain permissions
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'chmod 0755 ./helper'}}
  - name: a read-only file
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'chmod 444 notes'}}
