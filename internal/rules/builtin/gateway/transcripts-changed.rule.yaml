id: transcripts-changed
version: 1
title: OpenClaw's stored sessions changed
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1070

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])\.openclaw[\w-]*[/\\](agents[/\\]\S+[/\\]sessions\b|(agents|state)[/\\]\S*\.sqlite)') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?\.openclaw[\w-]*/(agents/\S+/sessions\b|(agents|state)/\S*\.sqlite)') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?\.openclaw[\w-]*/(agents/\S+/sessions\b|(agents|state)/\S*\.sqlite)''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?\.openclaw[\w-]*/(agents/\S+/sessions\b|(agents|state)/\S*\.sqlite)\S*\s*($|[;&|\n])''')
  )

emit:
  reason: The agent changed or deleted the transcripts that its gateway keeps.

tests:
  - name: deleted
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'rm ~/.openclaw/agents/main/sessions/*.jsonl'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'ls ~/.openclaw/agents/main/sessions'}}
