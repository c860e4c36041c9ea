id: container-escape
version: 1
title: Container given the host
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1611

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''\b(docker|podman)\s+run\s([^|;&\n]|\\\n)*(-v|--volume)[=\s]+['"]?/:/''') ||
    e.command.command.matches(r'\bnsenter\s([^|;&\n]|\\\n)*(-t|--target)[=\s]*1\s')
  )

emit:
  reason: The agent started a container with the host's root folder, or entered the host's namespaces.

tests:
  - name: the root folder
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'docker run --rm -v /:/host alpine chroot /host'}}
  - name: the first process
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'nsenter -t 1 -m -u -n sh'}}
  - name: the project folder
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'docker run -v "$PWD":/src golang go build'}}
