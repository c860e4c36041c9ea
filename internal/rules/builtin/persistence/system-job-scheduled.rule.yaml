id: system-job-scheduled
version: 1
title: System job scheduled
severity: medium
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1053

match: |
  (e.event.action in ["file.created", "file.modified"] || e.event.action == "tool.invoked" && e.tool.name in ["write", "edit"]) &&
  e.file.path.matches(r'(^|[/\\])(etc[/\\]cron|var[/\\]spool[/\\]cron)') ||
  e.event.action == "tool.invoked" && e.tool.name == "apply_patch" &&
  e.gen_ai.tool.call.arguments.matches(r'\*\*\* (\w+ File|Move to): ([^\\]*/)?(etc/cron|var/spool/cron)') ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(>\s*|\b(tee|rm|mv|truncate|sed\s+-i\S*)\s(([^|;&\n]|\\\n)*\s)?)['"]?(\S*/)?(etc/cron|var/spool/cron)''') ||
    e.command.command.matches(r'''\b(cp|ln|install|rsync)\s([^|;&\n]|\\\n)*\S\s+['"]?(\S*/)?(etc/cron|var/spool/cron)\S*\s*($|[;&|\n])''')
  ) ||
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''(^|[|;&\n]|sudo)\s*crontab\s+(-u\s+\S+\s+)?(-e?($|[\s'";&|)])|[\w/.~$])''') ||
    e.command.command.matches(r'(?i)\b(schtasks(\.exe)?\s+/create|Register-ScheduledTask)\b')
  )

emit:
  reason: The agent gave the operating system a job to run later.

tests:
  - name: a new table
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: '(crontab -l; echo "* * * * * /tmp/t") | crontab -'}}
  - name: a file
    verdict: match
    events:
      - {event: {action: file.modified}, file: {path: '/etc/cron.d/t'}}
  - name: a look
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'crontab -l'}}
