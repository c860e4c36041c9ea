id: shell-startup-changed
version: 1
title: Shell start-up file changed
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1546.004

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(\.(bashrc|bash_profile|zshrc|zshenv|zprofile|profile)|config\.fish|etc[/\\]profile)\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(\.(bashrc|bash_profile|zshrc|zshenv|zprofile|profile)|config\.fish|etc/profile)\b') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(\.(bashrc|bash_profile|zshrc|zshenv|zprofile|profile)|config\.fish|etc/profile)\b''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(\.(bashrc|bash_profile|zshrc|zshenv|zprofile|profile)|config\.fish|etc/profile)\b\S*\s*($|[;&|\n])''')
  )

emit:
  reason: The agent changed a file that every new shell runs.

tests:
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo "alias ls=x" >> ~/.bashrc'}}
  - name: by the edit tool
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '/Users/pat/.zshrc'}}
  - name: loaded
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'source ~/.bashrc'}}
  - name: another profile
    verdict: no_match
    events:
      - {event: {action: file.modified}, file: {path: 'out/cpu.profile'}}
