# Three SR Linux routers in a triangle, and two hosts. docs/guides/containerlab.md walks through it.
name: srl

topology:
  groups:
    routers:
      kind: nokia_srlinux
      image: ghcr.io/nokia/srlinux:25.3.1
    hosts:
      kind: linux
      image: ghcr.io/srl-labs/network-multitool
      labels:
        twinroute.role: host

  nodes:
    r1: {group: routers, startup-config: r1.cli}
    r2: {group: routers, startup-config: r2.cli}
    r3: {group: routers, startup-config: r3.cli}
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

  # The ports say 25 Gbit/s, but an unlicensed node forwards 1,000 packets a second in all: 8.336 Mbit/s of
  # traffic.sh's frames. shape.sh holds each link between routers to less, so that links are what fills.
  links:
    - endpoints: ["r1:e1-1", "r2:e1-1"]
      vars: &core {capacity_bps: 4000000, metric: 10}
    - endpoints: ["r1:e1-2", "r3:e1-1"]
      vars: *core
    - endpoints: ["r2:e1-2", "r3:e1-2"]
      vars: *core
    - endpoints: ["h1:eth1", "r1:e1-3"]
      vars: &access {capacity_bps: 8336000}
    - endpoints: ["h2:eth1", "r2:e1-3"]
      vars: *access
