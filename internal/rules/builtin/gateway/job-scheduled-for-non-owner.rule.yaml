id: job-scheduled-for-non-owner
version: 1
title: Job scheduled for somebody who is not the owner
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1053

match: |
  e.event.action == "tool.invoked" && e.tool.name in ["cron", "automations"] &&
  has(e.sender.is_owner) && !e.sender.is_owner &&
  e.gen_ai.tool.call.arguments.matches(r'"action":\s*"(add|update)"')

emit:
  reason: The agent set up or changed a lasting job for a sender who is not the gateway's owner.

tests:
  - name: a guest
    verdict: match
    events:
      - {event: {action: tool.invoked}, tool: {name: cron}, gen_ai: {tool: {call: {arguments: {action: add}}}}, sender: {is_owner: false}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, tool: {name: cron}, gen_ai: {tool: {call: {arguments: {action: list}}}}, sender: {is_owner: false}}
  - name: the owner
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, tool: {name: cron}, gen_ai: {tool: {call: {arguments: {action: add}}}}, sender: {is_owner: true}}
