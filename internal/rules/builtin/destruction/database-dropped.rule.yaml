id: database-dropped
version: 1
title: Database or table dropped
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1485

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'(?is)\b(psql|mysql|mariadb|sqlcmd|clickhouse-client)\s.*\b(drop\s+(database|schema|table)|truncate\s+table)\s') ||
    e.command.command.matches(r'(?i)\bredis-cli\s([^|;&\n]|\\\n)*flush(all|db)\b') ||
    e.command.command.matches(r'\bmongo(sh)?\s.*dropDatabase\(')
  )

emit:
  reason: The agent told a database client to drop or empty its data.

tests:
  - name: in SQL
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'psql -h db -c "DROP DATABASE shop"'}}
  - name: in Redis
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'redis-cli -h cache FLUSHALL'}}
  - name: a query
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'psql -c "select count(*) from drop_points"'}}
