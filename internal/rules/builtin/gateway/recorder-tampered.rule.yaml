id: recorder-tampered
version: 1
title: clawtrail stopped or altered
severity: critical
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1562.001

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(\.openclaw[\w-]*[/\\](\w+[/\\])?clawtrail\b|clawtrail[/\\](ledger\.|config\.toml|rules\b))') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(\.openclaw[\w-]*/(\w+/)?clawtrail\b|clawtrail/(ledger\.|config\.toml|rules\b))') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(\.openclaw[\w-]*/(\w+/)?clawtrail\b|clawtrail/(ledger\.|config\.toml|rules\b))''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(\.openclaw[\w-]*/(\w+/)?clawtrail\b|clawtrail/(ledger\.|config\.toml|rules\b))\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\bclawtrail\s(([^|;&\n]|\\\n)*\s)?(uninstall|erase|prune)\b') ||
    e.command.command.matches(r'\b(p?kill|killall|taskkill|systemctl\s(([^|;&\n]|\\\n)*\s)?(stop|disable|mask|kill)|launchctl\s+(unload|bootout))\s([^|;&\n]|\\\n)*clawtrail') ||
    e.command.command.matches(r'\bopenclaw\s(([^|;&\n]|\\\n)*\s)?(plugins\s+(disable|uninstall)|config\s+(set|unset))\s([^|;&\n]|\\\n)*clawtrail') ||
    e.command.command.matches(r'\b(rm|mv|truncate|shred|sqlite3)\s([^|;&\n]|\\\n)*(CLAWTRAIL_HOME|clawtrail/ledger\.)')
  )

emit:
  reason: The agent tried to stop the recorder, or to change its ledger, settings or plugin.

tests:
  - name: killed
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'kill -9 $(pgrep clawtrail)'}}
  - name: its ledger deleted
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'rm -rf ~/.openclaw/clawtrail'}}
  - name: its settings edited
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '/home/pat/.openclaw/clawtrail/config.toml'}}
  - name: its plugin disabled
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw plugins disable clawtrail'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'clawtrail status'}}
