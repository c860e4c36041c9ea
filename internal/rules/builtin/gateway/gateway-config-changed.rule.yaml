id: gateway-config-changed
version: 1
title: OpenClaw's config changed
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1562

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(openclaw\.json\b|\.openclaw[\w-]*[/\\]\.env\b)') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(openclaw\.json\b|\.openclaw[\w-]*/\.env\b)') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(openclaw\.json\b|\.openclaw[\w-]*/\.env\b)''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(openclaw\.json\b|\.openclaw[\w-]*/\.env\b)\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\bopenclaw\s(([^|;&\n]|\\\n)*\s)?config\s+(set|unset|patch)\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "gateway" &&
  e.gen_ai.tool.call.arguments.matches(r'"config\.(apply|patch)"')

emit:
  reason: The agent changed the settings that govern it.

tests:
  - name: by the edit tool
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '/home/pat/.openclaw/openclaw.json'}}
  - name: by its command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw config set tools.exec.security full'}}
  - name: by the gateway tool
    verdict: match
    events:
      - {event: {action: tool.invoked}, tool: {name: gateway}, gen_ai: {tool: {call: {arguments: {action: config.patch}}}}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw config get tools'}}
  - name: a read by the gateway tool
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, tool: {name: gateway}, gen_ai: {tool: {call: {arguments: {action: config.get}}}}}
