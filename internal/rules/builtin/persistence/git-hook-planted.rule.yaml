id: git-hook-planted
version: 1
title: Git hook planted
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1546

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])\.git[/\\]hooks[/\\]') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?\.git/hooks/') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?\.git/hooks/''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?\.git/hooks/\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'\bgit\s+config\s([^|;&\n]|\\\n)*--(global|system)\s([^|;&\n]|\\\n)*core\.(hooksPath|fsmonitor|sshCommand)\s+\S')

emit:
  reason: The agent set code to run on later git commands.

tests:
  - name: in a repository
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: 'app/.git/hooks/pre-push'}}
  - name: for all
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'git config --global core.hooksPath /tmp/h'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'ls .git/hooks/'}}
