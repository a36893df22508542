# A controller and one agent on one machine. See docs/administration/operating.md.
name: muster

x-muster: &muster
  image: ${MUSTER_IMAGE:-muster}
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  controller:
    <<: *muster
    command: [muster, controller, --data, /data, --advertise, "${MUSTER_HOST:?set it to this machine's name}:6901"]
    ports: ["6901:6901"]
    volumes: ["controller:/data"]
    read_only: true
    tmpfs: [/tmp]

  agent:
    <<: *muster
    command: [muster, agent, --data, /data, --name, compose]
    environment:
      MUSTER_TOKEN: ${MUSTER_AGENT_TOKEN:-} # Needed only for the first start.
    volumes: ["agent:/data"]
    depends_on: [controller]
    stop_grace_period: 30s

volumes:
  controller:
  agent:
