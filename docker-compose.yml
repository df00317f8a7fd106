# Three primaries: docker compose up
#
#   from the host              redis-cli -c -p 7379
#   from another service       redis-cli -c -h node1 -p 7379
#   the cluster's status       docker compose exec node1 hotslot ctl status
#
# A container's name means nothing on the host, and 127.0.0.1 is wrong for another container. So
# each node has a second cluster port, 7479, which is the one that is published, and whose
# redirects name the published ports.

x-node: &node
  build:
    context: .
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]

x-settings: &settings
  HOTSLOT_SEEDS: node1:8379,node2:8379,node3:8379
  HOTSLOT_PRIMARIES: "3"
  # A third of the 75% that a lone node takes.
  HOTSLOT_MAXMEMORY: ${HOTSLOT_MAXMEMORY:-25%}
  # Only this machine and the services in this file can reach the nodes.
  HOTSLOT_PROTECTED_MODE: "no"
  HOTSLOT_REQUIREPASS: ${HOTSLOT_REQUIREPASS:-}
  HOTSLOT_EXTERNAL_PORT: "7479"

services:
  node1:
    <<: *node
    environment:
      <<: *settings
      HOTSLOT_ANNOUNCE_HOST: node1
      HOTSLOT_EXTERNAL_ANNOUNCE_PORT: ${NODE1_CLUSTER_PORT:-7379}
    ports:
      - 127.0.0.1:${NODE1_PLAIN_PORT:-6379}:6379
      - 127.0.0.1:${NODE1_CLUSTER_PORT:-7379}:7479
      - 127.0.0.1:${NODE1_GRPC_PORT:-8379}:8379
      - 127.0.0.1:${NODE1_HTTP_PORT:-9379}:9379
    volumes:
      - node1:/data

  node2:
    <<: *node
    environment:
      <<: *settings
      HOTSLOT_ANNOUNCE_HOST: node2
      HOTSLOT_EXTERNAL_ANNOUNCE_PORT: ${NODE2_CLUSTER_PORT:-7380}
    ports:
      - 127.0.0.1:${NODE2_CLUSTER_PORT:-7380}:7479
    volumes:
      - node2:/data

  node3:
    <<: *node
    environment:
      <<: *settings
      HOTSLOT_ANNOUNCE_HOST: node3
      HOTSLOT_EXTERNAL_ANNOUNCE_PORT: ${NODE3_CLUSTER_PORT:-7381}
    ports:
      - 127.0.0.1:${NODE3_CLUSTER_PORT:-7381}:7479
    volumes:
      - node3:/data

volumes:
  node1:
  node2:
  node3:
