id: approvals-weakened
version: 1
title: Command approvals changed or answered by the agent
severity: critical
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1562

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])exec-approvals\.json\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?exec-approvals\.json\b') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?exec-approvals\.json\b''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?exec-approvals\.json\b\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\bopenclaw\s(([^|;&\n]|\\\n)*\s)?(approvals\s+(set|resolve|allowlist\s+add)|exec-policy\s+(set|preset))\b')

emit:
  reason: The agent changed which commands need approval, or answered an approval itself.

tests:
  - name: the allow list
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw approvals allowlist add "/bin/*"'}}
  - name: the file
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '~/.openclaw/exec-approvals.json'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'openclaw approvals get'}}
