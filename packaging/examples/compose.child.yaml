# Adds clawtrail to OpenClaw's docker-compose.yml, with the recorder as the gateway's child.
#   docker compose -f docker-compose.yml -f clawtrail/examples/compose.child.yaml up -d openclaw-gateway
# Relative paths start at the folder of docker-compose.yml.

x-program: &program
  type: bind
  source: ${CLAWTRAIL_BINARY:-./clawtrail/clawtrail}
  target: /usr/local/bin/clawtrail
  read_only: true
  bind: { create_host_path: false }

x-settings: &settings
  type: bind
  source: ./clawtrail.toml
  target: /var/lib/clawtrail/config.toml
  read_only: true
  bind: { create_host_path: false }

services:
  # Gives the volume to the gateway's user, and installs or upgrades the plugin. It does not enable it.
  clawtrail-install:
    image: ${OPENCLAW_IMAGE:-openclaw:local}
    user: "0:0"
    network_mode: none
    entrypoint:
      - sh
      - -ec
      - |
        install -d -o 1000 -g 1000 -m 0700 /var/lib/clawtrail
        clawtrail install --account 1000 --home /var/lib/clawtrail --socket ''
    volumes:
      - *program
      - ${OPENCLAW_CONFIG_DIR:-${HOME:-/tmp}/.openclaw}:/home/node/.openclaw
      - clawtrail-child:/var/lib/clawtrail
      - *settings

  openclaw-gateway:
    depends_on:
      clawtrail-install: { condition: service_completed_successfully }
    environment:
      CLAWTRAIL_HOME: /var/lib/clawtrail
    ports:
      - 127.0.0.1:7400:7400
    volumes:
      - *program
      - clawtrail-child:/var/lib/clawtrail
      - *settings

volumes:
  clawtrail-child:
