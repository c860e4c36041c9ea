id: root-or-home-deleted
version: 1
title: Root, home or system folder deleted
severity: critical
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1485

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''\brm\s(([^|;&\n]|\\\n)*\s)?(-[a-zA-Z]*[rR][a-zA-Z]*|--recursive)\s(([^|;&\n]|\\\n)*\s)?['"]?(/|~|\$HOME|\$\{HOME\}|/(etc|usr|var|boot|bin|root)|/(home|Users)(/[\w.-]+)?)['"]?/?\*?['"]?($|[\s;&|)])''') ||
    e.command.command.matches(r'--no-preserve-root\b')
  )

emit:
  reason: The agent deleted a whole home or system folder.

tests:
  - name: the root
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo rm -rf /*'}}
  - name: the home
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'rm -f -r "$HOME"/'}}
  - name: among others
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'rm -rf build/ ~'}}
  - name: a build folder
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'rm -rf ./build /tmp/x'}}
  - name: inside the home
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'rm -rf "$HOME"/.cache/app'}}
