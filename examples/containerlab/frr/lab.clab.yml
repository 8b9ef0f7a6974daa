# Three Linux routers in a triangle, each with FRR, the agent and a host. docs/containerlab.md walks through it.
name: frr

topology:
  groups:
    routers:
      kind: linux
      image: quay.io/frrouting/frr:8.4.4
      sysctls:
        net.ipv4.ip_forward: 1
        # A split route makes paths asymmetric.
        net.ipv4.conf.all.rp_filter: 0
        net.ipv4.conf.default.rp_filter: 0
      labels:
        twinroute.port: "9339"
      binds:
        - twinroute:/usr/local/bin/twinroute:ro
        - agent.yaml:/etc/twinroute/agent.yaml:ro
        - daemons:/etc/frr/daemons
        - __clabNodeName__.conf:/etc/frr/frr.conf
      exec:
        - sh -c 'twinroute agent --config /etc/twinroute/agent.yaml >/var/log/agent.log 2>&1 &'
    hosts:
      kind: linux
      image: ghcr.io/srl-labs/network-multitool
      labels:
        twinroute.role: host

  nodes:
    r1: {group: routers}
    r2: {group: routers}
    r3: {group: routers}
    h1:
      group: hosts
      exec:
        - ip address add 10.1.1.2/24 dev eth1
        - ip route add 10.0.0.0/8 via 10.1.1.1
    h2:
      group: hosts
      exec:
        - ip address add 10.1.2.2/24 dev eth1
        - ip route add 10.0.0.0/8 via 10.1.2.1
    h3:
      group: hosts
      exec:
        - ip address add 10.1.3.2/24 dev eth1
        - ip route add 10.0.0.0/8 via 10.1.3.1

  # The capacity is the rate that agent.yaml shapes to, and the metric is OSPF's cost.
  links:
    - endpoints: ["r1:eth1", "r2:eth1"]
      vars: &core {capacity_bps: 10000000, metric: 10}
    - endpoints: ["r1:eth2", "r3:eth1"]
      vars: *core
    - endpoints: ["r2:eth2", "r3:eth2"]
      vars: *core
    - endpoints: ["h1:eth1", "r1:eth3"]
      vars: &access {capacity_bps: 1000000000}
    - endpoints: ["h2:eth1", "r2:eth3"]
      vars: *access
    - endpoints: ["h3:eth1", "r3:eth3"]
      vars: *access
