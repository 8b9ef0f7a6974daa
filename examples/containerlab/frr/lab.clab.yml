# Three Linux routers in a triangle, each with FRR, the agent and a host. docs/guides/containerlab.md walks through it.
name: frr

topology:
  defaults:
    # The image is built on this machine.
    image-pull-policy: never
    privileged: false
    # FRR does not start without SYS_ADMIN.
    cap-add: [NET_ADMIN, NET_RAW, SYS_ADMIN]
  groups:
    routers:
      kind: linux
      image: twinroute-lab
      cmd: sh /usr/local/bin/router.sh
      sysctls:
        net.ipv4.ip_forward: 1
        # An agent cannot set these in a container with no privileges. They split traffic by its ports too.
        net.ipv4.fib_multipath_hash_policy: 3
        net.ipv4.fib_multipath_hash_fields: 55
        net.ipv6.fib_multipath_hash_policy: 3
        net.ipv6.fib_multipath_hash_fields: 55
        # A split route makes paths asymmetric.
        net.ipv4.conf.all.rp_filter: 0
        net.ipv4.conf.default.rp_filter: 0
      labels:
        twinroute.port: "9339"
      binds:
        - twinroute:/usr/local/bin/twinroute:ro
        - ../router.sh:/usr/local/bin/router.sh:ro
        - agent.yaml:/etc/twinroute/agent.yaml:ro
        - __clabNodeName__.conf:/etc/frr/frr.conf:ro
    hosts:
      kind: linux
      image: twinroute-lab
      cmd: sleep infinity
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
