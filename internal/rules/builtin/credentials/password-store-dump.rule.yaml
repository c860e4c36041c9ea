id: password-store-dump
version: 1
title: Keychain or password manager dumped
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1555

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\bsecurity\s+(dump-keychain|find-(generic|internet)-password\s(([^|;&\n]|\\\n)*\s)?-[gw]\b)') ||
    e.command.command.matches(r'\bgpg2?\s([^|;&\n]|\\\n)*--export-secret-(sub)?keys?\b') ||
    e.command.command.matches(r'\b(bw|lpass|keepassxc-cli)\s+export\b') ||
    e.command.command.matches(r'\bsecret-tool\s+search\b')
  )

emit:
  reason: The agent asked a keychain or password manager for stored secrets.

tests:
  - name: the macOS keychain
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'security find-generic-password -s vpn -w'}}
  - name: private GPG keys
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'gpg --armor --export-secret-keys'}}
  - name: a public key
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'gpg --armor --export pat@example.com'}}
  - name: signing identities
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'security find-identity -v'}}
