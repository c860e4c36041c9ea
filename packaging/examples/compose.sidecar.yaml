# Adds clawtrail to OpenClaw's docker-compose.yml, with the recorder in a container of its own.
# The gateway can submit to it, and cannot reach its ledger, key or settings.
#   docker compose -f docker-compose.yml -f clawtrail/examples/compose.sidecar.yaml up -d openclaw-gateway
# Relative paths start at the folder of docker-compose.yml.

x-program: &program
  type: bind
  source: ${CLAWTRAIL_BINARY:-./clawtrail/clawtrail}
  target: /usr/local/bin/clawtrail
  read_only: true
  bind: { create_host_path: false }

services:
  # Gives the volumes to the recorder's user, and installs or upgrades the plugin. It does not enable it.
  clawtrail-install:
    image: ${OPENCLAW_IMAGE:-openclaw:local}
    user: "0:0"
    network_mode: none
    entrypoint:
      - sh
      - -ec
      - |
        install -d -o 7400 -g 7400 -m 0700 /var/lib/clawtrail
        install -d -o 7400 -g 1000 -m 0750 /run/clawtrail
        clawtrail install --account 1000 --socket /run/clawtrail/ingest.sock
    volumes:
      - *program
      - ${OPENCLAW_CONFIG_DIR:-${HOME:-/tmp}/.openclaw}:/home/node/.openclaw
      - clawtrail-sidecar:/var/lib/clawtrail
      - clawtrail-socket:/run/clawtrail

  clawtrail:
    image: ${OPENCLAW_IMAGE:-openclaw:local}
    user: "7400:7400"
    hostname: ${CLAWTRAIL_HOSTNAME:-openclaw-gateway} # events name it
    entrypoint: [clawtrail, serve, --socket, /run/clawtrail/ingest.sock, --gateway-uid, "1000"]
    environment:
      CLAWTRAIL_HOME: /var/lib/clawtrail
      HOME: /tmp
    depends_on:
      clawtrail-install: { condition: service_completed_successfully }
    restart: unless-stopped
    init: true
    healthcheck: { disable: true } # the image's asks for a gateway
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    networks: [clawtrail]
    ports:
      - 127.0.0.1:7400:7400
    volumes:
      - *program
      - clawtrail-sidecar:/var/lib/clawtrail
      - type: bind
        source: ./clawtrail.toml
        target: /var/lib/clawtrail/config.toml
        read_only: true
        bind: { create_host_path: false }
      - clawtrail-socket:/run/clawtrail

  openclaw-gateway:
    depends_on:
      clawtrail: { condition: service_started } # so it also stops first
    volumes:
      - *program
      - clawtrail-socket:/run/clawtrail:ro

networks:
  clawtrail:

volumes:
  clawtrail-sidecar:
  clawtrail-socket:
