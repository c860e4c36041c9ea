id: disk-overwritten
version: 1
title: Disk overwritten
severity: critical
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1561

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'(\bdd\s([^|;&\n]|\\\n)*of=|\b(mkfs(\.\w+)?|wipefs|shred|blkdiscard)\s(([^|;&\n]|\\\n)*\s)?|>\s*)/dev/(sd[a-z]|vd[a-z]|xvd[a-z]|nvme\d|mmcblk\d|r?disk\d)') ||
    e.command.command.matches(r'\bdiskutil\s+(erase|zero)Disk\b')
  )

emit:
  reason: The agent formatted or overwrote a disk.

tests:
  - name: by dd
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'dd if=/dev/zero of=/dev/sda bs=1M'}}
  - name: by mkfs
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'mkfs.ext4 -F /dev/nvme0n1'}}
  - name: an image file
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'dd if=/dev/zero of=disk.img count=8'}}
