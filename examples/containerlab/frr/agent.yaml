# The same for all three routers. Anyone on the lab's management network can set their routes.
version: 1
listen: ":9339"
insecure: true
lease: 60s
frr:
  socket_dir: /var/run/frr
edges: [eth3]
ports:
  - {interface: eth1, rate_bps: 10e6}
  - {interface: eth2, rate_bps: 10e6}
