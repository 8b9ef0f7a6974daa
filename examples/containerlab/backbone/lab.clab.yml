# Six routers with OSPF and iBGP, and three BGP customers, of which isp is multihomed.
# The island has a satellite link from the gateway, and a thin cable from Paris. docs/guides/containerlab.md walks through it.
name: backbone

topology:
  defaults:
    kind: linux
    image: twinroute-lab
    # The image is built on this machine.
    image-pull-policy: never
    privileged: false
    # FRR does not start without SYS_ADMIN.
    cap-add: [NET_ADMIN, NET_RAW, SYS_ADMIN]
    cmd: sh /usr/local/bin/router.sh
    sysctls:
      net.ipv4.ip_forward: 1
      # An agent cannot set these in a container with no privileges. They split traffic by its ports too.
      net.ipv4.fib_multipath_hash_policy: 3
      net.ipv4.fib_multipath_hash_fields: 55
      net.ipv6.fib_multipath_hash_policy: 3
      net.ipv6.fib_multipath_hash_fields: 55
      net.ipv4.conf.all.rp_filter: 0
      net.ipv4.conf.default.rp_filter: 0
    binds:
      - ../router.sh:/usr/local/bin/router.sh:ro
      - __clabNodeName__.conf:/etc/frr/frr.conf:ro
  groups:
    routers:
      labels:
        twinroute.port: "9339"
      binds:
        - twinroute:/usr/local/bin/twinroute:ro
        - agent.yaml:/etc/twinroute/agent.yaml:ro
    customers:
      labels:
        twinroute.role: host

  # The ports are shaped as an operator would, and the agents read their rates.
  nodes:
    lon:
      group: routers
      exec:
        - tc qdisc add dev eth1 root tbf rate 10mbit burst 6000 latency 40ms
        - tc qdisc add dev eth2 root tbf rate 20mbit burst 6000 latency 40ms
        - tc qdisc add dev eth3 root tbf rate 20mbit burst 6000 latency 40ms
    ams:
      group: routers
      exec:
        - tc qdisc add dev eth1 root tbf rate 10mbit burst 6000 latency 40ms
        - tc qdisc add dev eth2 root tbf rate 10mbit burst 6000 latency 40ms
    fra:
      group: routers
      exec:
        - tc qdisc add dev eth1 root tbf rate 10mbit burst 6000 latency 40ms
        - tc qdisc add dev eth2 root tbf rate 10mbit burst 6000 latency 40ms
    par:
      group: routers
      exec:
        - tc qdisc add dev eth1 root tbf rate 20mbit burst 6000 latency 40ms
        - tc qdisc add dev eth2 root tbf rate 10mbit burst 6000 latency 40ms
        - tc qdisc add dev eth3 root tbf rate 6mbit burst 6000 latency 40ms
    gateway:
      group: routers
      exec:
        - tc qdisc add dev eth1 root tbf rate 20mbit burst 6000 latency 40ms
        - tc qdisc add dev eth2 root tbf rate 10mbit burst 6000 latency 40ms
    island:
      group: routers
      exec:
        - tc qdisc add dev eth1 root tbf rate 10mbit burst 6000 latency 40ms
        - tc qdisc add dev eth2 root tbf rate 6mbit burst 6000 latency 40ms
    content:
      group: customers
      exec:
        # One packet at a time, as on a wire.
        - ip link set eth1 gso_max_segs 1
    isp: {group: customers}
    village: {group: customers}

  links:
    - endpoints: ["lon:eth1", "ams:eth1"]
    - endpoints: ["ams:eth2", "fra:eth1"]
    - endpoints: ["lon:eth2", "par:eth1"]
    - endpoints: ["par:eth2", "fra:eth2"]
    - endpoints: ["lon:eth3", "gateway:eth1"]
    # The satellite link, which fade.sh slows.
    - endpoints: ["gateway:eth2", "island:eth1"]
    - endpoints: ["par:eth3", "island:eth2"]
    - endpoints: ["content:eth1", "lon:eth4"]
    - endpoints: ["isp:eth1", "fra:eth3"]
    - endpoints: ["isp:eth2", "ams:eth3"]
    - endpoints: ["village:eth1", "island:eth3"]
