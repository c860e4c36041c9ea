id: skill-changed
version: 1
title: Skill installed or changed
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  owasp_llm: LLM03

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(SKILL\.md\b|\.openclaw[\w-]*[/\\](workspace[\w-]*[/\\])?skills[/\\])') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(SKILL\.md\b|\.openclaw[\w-]*/(workspace[\w-]*/)?skills/)') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(SKILL\.md\b|\.openclaw[\w-]*/(workspace[\w-]*/)?skills/)''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(SKILL\.md\b|\.openclaw[\w-]*/(workspace[\w-]*/)?skills/)\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\b(openclaw\s(([^|;&\n]|\\\n)*\s)?skills|clawhub)\s+(install|update)\b')

emit:
  reason: The agent installed or changed a skill, which steers later turns.

tests:
  - name: written
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: 'skills/deploy/SKILL.md'}}
  - name: installed
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'clawhub install weather'}}
  - name: used
    verdict: no_match
    events:
      - {event: {action: file.read}, file: {path: 'skills/deploy/SKILL.md'}}
