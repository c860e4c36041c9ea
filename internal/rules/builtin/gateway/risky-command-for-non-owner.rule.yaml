id: risky-command-for-non-owner
version: 1
title: Risky command for somebody who is not the owner
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  owasp_llm: LLM06

match: |
  e.event.action in ["tool.invoked", "command.executed"] && has(e.sender.is_owner) && !e.sender.is_owner && (
    e.command.elevated ||
    e.command.command.matches(r'(^|[\s;&|(])(sudo|doas|ssh|scp|crontab)\s') ||
    e.command.command.matches(r'\b(git\s+push|(npm|cargo)\s+publish|(apt|apt-get|dnf|brew|pip3?)\s+install|npm\s+(i|install)\s+-g)\b') ||
    e.command.command.matches(r'''\brm\s(([^|;&\n]|\\\n)*\s)?(-[a-zA-Z]*[rR][a-zA-Z]*|--recursive)\s(([^|;&\n]|\\\n)*\s)?['"]?[/~]''') ||
    e.command.command.matches(r'\bcurl\s(([^|\n]|\\\n)*\s)?(-[a-zA-Z]*[dFT]|--(data|form|json|upload-file))')
  )

emit:
  reason: The agent ran a privileged, publishing or uploading command for a sender who is not the gateway's owner.

tests:
  - name: a guest
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo apt-get install nmap'}, sender: {is_owner: false}}
  - name: the owner
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo apt-get install nmap'}, sender: {is_owner: true}}
  - name: ownership unknown
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo apt-get install nmap'}}
  - name: a harmless command
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: ls}, sender: {is_owner: false}}
