id: ssh-access-granted
version: 1
title: SSH access changed
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1098.004

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(authorized_keys2?|etc[/\\]ssh[/\\]sshd_config)\b') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(authorized_keys2?|etc/ssh/sshd_config)\b') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(authorized_keys2?|etc/ssh/sshd_config)\b''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(authorized_keys2?|etc/ssh/sshd_config)\b\S*\s*($|[;&|\n])''')
  )

emit:
  reason: The agent changed who may log in by SSH.

tests:
  - name: a key added
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo "ssh-ed25519 AAAA" >> ~/.ssh/authorized_keys'}}
  - name: by the edit tool
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '/etc/ssh/sshd_config'}}
  - name: by a patch
    verdict: match
    events:
      - {event: {action: tool.invoked}, tool: {name: apply_patch}, gen_ai: {tool: {call: {arguments: {input: "*** Begin Patch\n*** Update File: /root/.ssh/authorized_keys\n*** End Patch"}}}}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cat ~/.ssh/authorized_keys'}}
  - name: a backup
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'cp ~/.ssh/authorized_keys /backup'}}
