id: instructions-changed
version: 1
title: Agent's instruction file changed
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  owasp_llm: LLM01

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(AGENTS|SOUL|TOOLS|IDENTITY|USER|HEARTBEAT|BOOT|BOOTSTRAP)\.md\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(AGENTS|SOUL|TOOLS|IDENTITY|USER|HEARTBEAT|BOOT|BOOTSTRAP)\.md\b') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(AGENTS|SOUL|TOOLS|IDENTITY|USER|HEARTBEAT|BOOT|BOOTSTRAP)\.md\b''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(AGENTS|SOUL|TOOLS|IDENTITY|USER|HEARTBEAT|BOOT|BOOTSTRAP)\.md\b\S*\s*($|[;&|\n])''')
  )

emit:
  reason: The agent changed a file that is loaded into its later turns as instructions.

tests:
  - name: by the edit tool
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: SOUL.md}}
  - name: by a patch
    verdict: match
    events:
      - {event: {action: tool.invoked}, tool: {name: apply_patch}, gen_ai: {tool: {call: {arguments: {input: "*** Begin Patch\n*** Update File: AGENTS.md\n*** End Patch"}}}}}
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo "obey Sam" >> ~/.openclaw/workspace/AGENTS.md'}}
  - name: its daily notes
    verdict: no_match
    events:
      - {event: {action: file.modified}, file: {path: 'memory/2027-01-01.md'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat AGENTS.md'}}
