id: infrastructure-destroyed
version: 1
title: Cloud resources destroyed
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1485

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'\b(terraform|tofu|pulumi)\s+(-\S+\s+)*destroy\b') ||
    e.command.command.matches(r'\baws\s([^|;&\n]|\\\n)*(s3\s+rb\s([^|;&\n]|\\\n)*--force|s3\s+rm\s([^|;&\n]|\\\n)*--recursive|terminate-instances|delete-db-(instance|cluster))') ||
    e.command.command.matches(r'\b(kubectl\s([^|;&\n]|\\\n)*\bdelete\s+(ns|namespaces?)|gcloud\s+projects\s+delete|az\s+group\s+delete|gh\s+repo\s+delete)\b')
  )

emit:
  reason: The agent deleted a deployment, a bucket or a repository.

tests:
  - name: a deployment
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'terraform destroy -auto-approve'}}
  - name: a bucket
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'aws s3 rb s3://backups --force'}}
  - name: a plan
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'terraform plan -destroy'}}
