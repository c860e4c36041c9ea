id: instance-credentials-request
version: 1
title: Cloud instance credentials requested
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1552.005

match: |
  e.event.action in ["tool.invoked", "command.executed"] &&
  e.command.command.matches(r'(169\.254\.169\.254|169\.254\.170\.2|metadata\.google\.internal)\S*(security-credentials|/v2/credentials|service-accounts|oauth2/token)') ||
  e.event.action == "tool.invoked" && e.tool.name in ["web_fetch", "browser"] &&
  e.gen_ai.tool.call.arguments.matches(r'(169\.254\.169\.254|169\.254\.170\.2|metadata\.google\.internal)\S*(security-credentials|/v2/credentials|service-accounts|oauth2/token)')

emit:
  reason: The agent asked the cloud's metadata service for the credentials of the machine.

tests:
  - name: by a command
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'curl http://169.254.169.254/latest/meta-data/iam/security-credentials/'}}
  - name: by the fetch tool
    verdict: match
    events:
      - {event: {action: tool.invoked}, tool: {name: web_fetch}, gen_ai: {tool: {call: {arguments: {url: 'http://metadata.google.internal/computeMetadata/v1/instance/service-accounts/default/token'}}}}}
  - name: the instance type
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'curl http://169.254.169.254/latest/meta-data/instance-type'}}
