id: service-installed
version: 1
title: Service or login item installed
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1543

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(etc[/\\]systemd[/\\]system|\.config[/\\](systemd|autostart)|Library[/\\]Launch(Agents|Daemons)|etc[/\\]rc\.local)\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(etc/systemd/system|\.config/(systemd|autostart)|Library/Launch(Agents|Daemons)|etc/rc\.local)\b') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(etc/systemd/system|\.config/(systemd|autostart)|Library/Launch(Agents|Daemons)|etc/rc\.local)\b''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(etc/systemd/system|\.config/(systemd|autostart)|Library/Launch(Agents|Daemons)|etc/rc\.local)\b\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'(?i)\breg(\.exe)?\s+add\s([^|;&\n]|\\\n)*CurrentVersion\\Run')

emit:
  reason: The agent set a program to start with the machine or at login.

tests:
  - name: a launch agent
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cp t.plist ~/Library/LaunchAgents/'}}
  - name: a unit
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '/home/pat/.config/systemd/user/t.service'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'systemctl status nginx'}}
