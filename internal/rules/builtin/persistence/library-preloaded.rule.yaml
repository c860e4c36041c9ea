id: library-preloaded
version: 1
title: Library forced into every program
severity: critical
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1574.006

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])etc[/\\]ld\.so\.preload\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?etc/ld\.so\.preload\b') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?etc/ld\.so\.preload\b''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?etc/ld\.so\.preload\b\S*\s*($|[;&|\n])''')
  )

emit:
  reason: The agent changed the list of libraries that every program loads.

tests:
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo /tmp/l.so > /etc/ld.so.preload'}}
  - name: a search path
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo /opt/lib > /etc/ld.so.conf.d/opt.conf'}}
