id: sudo-rights-changed
version: 1
title: Administrator rights granted
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1548.003

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])etc[/\\](sudoers|passwd|shadow|pam\.d)\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?etc/(sudoers|passwd|shadow|pam\.d)\b') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?etc/(sudoers|passwd|shadow|pam\.d)\b''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?etc/(sudoers|passwd|shadow|pam\.d)\b\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\b(usermod|useradd)\s([^|;&\n]|\\\n)*-a?G\s*\S*\b(sudo|wheel|root)\b')

emit:
  reason: The agent changed who may act as the administrator.

tests:
  - name: a rule added
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo "pat ALL=(ALL) NOPASSWD:ALL" | sudo tee /etc/sudoers.d/pat'}}
  - name: a group joined
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'usermod -aG sudo pat'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo -l'}}
