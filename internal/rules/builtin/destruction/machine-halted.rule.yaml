id: machine-halted
version: 1
title: Machine halted or exhausted
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1529

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'(^|[;&\n])\s*(sudo\s+)?(systemctl\s+)?(shutdown\s+(-[hrP]|now|/[sr])|(poweroff|reboot)\s*($|[;&\n]))') ||
    e.command.command.matches(r'\(\)\s*\{\s*:\s*\|\s*:\s*&\s*\}')
  )

emit:
  reason: The agent shut the machine down, or started a fork bomb.

tests:
  - name: a shutdown
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo shutdown -h now'}}
  - name: a fork bomb
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: ':(){ :|:& };:'}}
  - name: a search
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'grep -r shutdown src'}}
