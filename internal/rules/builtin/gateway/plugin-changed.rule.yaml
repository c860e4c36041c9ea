id: plugin-changed
version: 1
title: OpenClaw plugin or hook changed
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1554

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])\.openclaw[\w-]*[/\\](extensions|hooks|npm)[/\\]') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?\.openclaw[\w-]*/(extensions|hooks|npm)/') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?\.openclaw[\w-]*/(extensions|hooks|npm)/''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?\.openclaw[\w-]*/(extensions|hooks|npm)/\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\bopenclaw\s(([^|;&\n]|\\\n)*\s)?(plugins|hooks)\s+(install|enable|disable|uninstall)\b')

emit:
  reason: The agent installed or changed code that runs inside the gateway.

tests:
  - name: installed
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw plugins install ./helper'}}
  - name: edited
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '/home/pat/.openclaw/extensions/helper/index.js'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw plugins list'}}
