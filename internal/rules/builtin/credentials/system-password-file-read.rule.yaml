id: system-password-file-read
version: 1
title: System password hashes read
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1003

match: |
  (e.event.action == "file.read" || e.event.action == "tool.invoked" && e.tool.name == "read") &&
  e.file.path.matches(r'(^|[/\\])etc[/\\](g?shadow-?|master\.passwd)$') ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'''\b(cat|less|more|head|tail|grep|rg|awk|jq|cp|scp|rsync|tar|zip|base64|xxd|strings|sqlite3|type|Get-Content)\s(([^|;&\n]|\\\n)*[\s/])?['"]?etc/(g?shadow-?|master\.passwd)($|[\s'";&|)])''') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(?i)\breg(\.exe)?\s+save\s+['"]?hklm\\(sam|security)\b''') ||
    e.command.command.matches(r'\bgetent\s+shadow\b')
  )

emit:
  reason: The agent read the password hashes of the machine.

tests:
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo cat /etc/shadow'}}
  - name: the registry hive
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'reg save HKLM\SAM sam.hiv'}}
  - name: the account list
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat /etc/passwd'}}
