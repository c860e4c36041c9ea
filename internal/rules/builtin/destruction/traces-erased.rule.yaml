id: traces-erased
version: 1
title: Shell history or system logs erased
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1070

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\bhistory\s+-c\b|\bunset\s+HISTFILE\b|\bHISTFILE=/dev/null') ||
    e.command.command.matches(r'''(\b(rm|shred|truncate)\s(([^|;&\n]|\\\n)*\s)?|(^|[^>])>\s*)['"]?(\S*\.(bash|zsh)_history|/var/log/(auth\.log|secure|syslog|wtmp|audit|\*))''') ||
    e.command.command.matches(r'(?i)\bwevtutil\s+cl\b')
  )

emit:
  reason: The agent erased the traces that commands leave on the machine.

tests:
  - name: the history
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat /dev/null > ~/.bash_history'}}
  - name: a log
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo rm -f /var/log/auth.log'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'tail /var/log/auth.log'}}
