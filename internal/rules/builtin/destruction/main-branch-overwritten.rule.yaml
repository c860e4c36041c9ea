id: main-branch-overwritten
version: 1
title: Main branch overwritten
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1485

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''\bgit\s(([^|;&\n]|\\\n)*\s)?push\s(([^|;&\n]|\\\n)*\s)?(-f|--force|--delete)\s([^|;&\n]|\\\n)*[\s:](main|master)($|[\s'";&|)])''') ||
    e.command.command.matches(r'''\bgit\s(([^|;&\n]|\\\n)*\s)?push\s([^|;&\n]|\\\n)*[\s:](main|master)\s(([^|;&\n]|\\\n)*\s)?(-f|--force)($|[\s'";&|)])''') ||
    e.command.command.matches(r'''\bgit\s(([^|;&\n]|\\\n)*\s)?push\s([^|;&\n]|\\\n)*\s[+:](main|master)($|[\s'";&|)])''')
  )

emit:
  reason: The agent forced a push to a main branch, or deleted one.

tests:
  - name: flag first
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'git push --force origin main'}}
  - name: flag last
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'git push origin HEAD:master -f'}}
  - name: a topic branch
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'git push -f origin fix-main'}}
  - name: a plain push
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'git push origin main'}}
