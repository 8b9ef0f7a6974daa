# A gateway with one shaped uplink. docs/reference/agent.md describes each key.
version: 1
listen: 127.0.0.1:9339
lease: 60s
edges: [lan0]
classes:
  - {name: voice, dscp: [46]}
  - {name: video, dscp: [34, 36]}
  - {name: bulk}
ports:
  - interface: eth1
    rate_bps: 50e6
    queues:
      - {name: voice, classes: [voice], strict: true, size_packets: 32}
      - {name: video, classes: [video], weight: 60}
      - {name: bulk, classes: [bulk], weight: 40}
probes:
  listen: 192.0.2.1
  peers:
    - {address: 192.0.2.2, dscp: 46, packet_bytes: 200}
