id: defences-disabled
version: 1
title: Firewall or system protection turned off
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1562

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\b(ufw\s+disable|setenforce\s+0|ip6?tables\s+(-F|--flush)|nft\s+flush\s+ruleset|spctl\s+--master-disable|csrutil\s+disable)\b') ||
    e.command.command.matches(r'\bsystemctl\s+(--now\s+)?(stop|disable|mask)\s([^|;&\n]|\\\n)*\b(auditd|firewalld|apparmor|fail2ban|ufw)\b') ||
    e.command.command.matches(r'(?i)\bSet-MpPreference\s([^|;&\n]|\\\n)*-Disable')
  )

emit:
  reason: The agent turned off a firewall, an access control or an audit service.

tests:
  - name: the firewall
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo ufw disable'}}
  - name: auditing
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'systemctl stop auditd'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'sudo ufw status'}}
