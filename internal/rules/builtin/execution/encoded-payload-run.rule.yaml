id: encoded-payload-run
version: 1
title: Encoded text run as code
severity: high
status: stable
posture: enforce-capable
taxonomy:
  mitre_attack: T1140

match: |
  e.event.action in ["tool.invoked", "command.executed"] && (
    e.command.command.matches(r'''\b(base64\s+(-d|-D|--decode)|xxd\s+-r)[^;&\n]*\|\s*(sudo\s+(-\S+\s+)*)?(env\s+)?(\w+=\S*\s+)*(\S*/)?((ba|da|k|z)?sh($|[\s'";&|)])|(python3?|perl|ruby|node)\s*(-($|[\s'";&|)])|$|[;&\n]))''') ||
    e.command.command.matches(r'''\beval\s+['"]?\$\([^)]*base64\s+(-d|-D|--decode)''') ||
    e.command.command.matches(r'\b(exec|eval)\(\s*(base64\.b64decode|atob)\(') ||
    e.command.command.matches(r'''(?i)\b(powershell|pwsh)(\.exe)?\s([^|;&\n]|\\\n)*-e(c|nc|ncodedcommand)?\s+['"]?[a-z0-9+/]{20}''')
  )

emit:
  reason: The agent decoded text and ran it, which hides what it does.

tests:
  - name: in the shell
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo ZWNobyBoaQ== | base64 -d | bash'}}
  - name: in Python
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'python3 -c "import base64; exec(base64.b64decode(s))"'}}
  - name: in PowerShell
    verdict: match
    events:
      - {event: {action: tool.invoked}, command: {command: 'powershell -NoP -enc ZQBjAGgAbwAgAGgAaQAgAHQAaABlAHIAZQA='}}
  - name: saved to a file
    verdict: no_match
    events:
      - {event: {action: tool.invoked}, command: {command: 'echo "$CERT" | base64 -d > cert.pem'}}
