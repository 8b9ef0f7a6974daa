# A bad night. The site "dark" is down, R1-R10 is offered 353% of what it can carry, and one voice flow is too slow.
version: 2
nodes:
  - {name: R10, lat: 50, lon: 8, <<: &router {max_waypoints: 1}}
  - {name: R1, lat: 50, lon: 2, <<: *router}
  - {name: R2, lat: 53, lon: 5, <<: *router}
  - {name: חיפה, lat: 46, lon: 2, <<: *router}
  - {name: دبي, lat: 46, lon: 8, <<: *router}
  - {name: R3, lat: 48, lon: 13, <<: *router}
  - {name: dark, lat: 48, lon: 5.5}
classes:
  - {name: voice, dscp: [46], max_delay_s: 0.02}
  - {name: video, dscp: [34]}
  - {name: bulk}
links:
  - {name: R1-R10, from: R1, to: R10, capacity_bps: 1e9}
  - {name: R10-R1, from: R10, to: R1, capacity_bps: 1e9}
  - {name: R1-R2, from: R1, to: R2, <<: &bundle {capacity_bps: 3e9, members: 3, risks: [north-duct]}}
  - {name: R2-R1, from: R2, to: R1, <<: *bundle}
  - {name: R2-R10, from: R2, to: R10, <<: *bundle}
  - {name: R10-R2, from: R10, to: R2, <<: *bundle}
  - {name: west-down, from: R1, to: חיפה, capacity_bps: 1e9}
  - {name: west-up, from: חיפה, to: R1, capacity_bps: 1e9}
  - {name: south-east, from: חיפה, to: دبي, capacity_bps: 1e9, delay_s: 0.03}
  - {name: south-west, from: دبي, to: חיפה, capacity_bps: 1e9, delay_s: 0.03}
  - {name: east-up, from: دبي, to: R10, capacity_bps: 1e9}
  - {name: east-down, from: R10, to: دبي, capacity_bps: 1e9}
  - {name: R3-R10, from: R3, to: R10, capacity_bps: 1e9}
  - {name: R10-R3, from: R10, to: R3, capacity_bps: 1e9}
  - {name: works-in, from: دبي, to: R3, capacity_bps: 1e9, metric: 65535}
  - {name: works-out, from: R3, to: دبي, capacity_bps: 1e9, metric: 65535}
  - {name: dark-1, from: dark, to: R1, <<: &down {capacity_bps: 1e9, up: false}}
  - {name: 1-dark, from: R1, to: dark, <<: *down}
  - {name: dark-2, from: dark, to: R2, <<: *down}
  - {name: 2-dark, from: R2, to: dark, <<: *down}
  - {name: dark-3, from: dark, to: R3, <<: *down}
  - {name: 3-dark, from: R3, to: dark, <<: *down}
  - {name: dark-4, from: dark, to: R10, <<: *down}
  - {name: 4-dark, from: R10, to: dark, <<: *down}
  - {name: dark-5, from: dark, to: חיפה, <<: *down}
  - {name: 5-dark, from: חיפה, to: dark, <<: *down}
  - {name: dark-6, from: dark, to: دبي, <<: *down}
  - {name: 6-dark, from: دبي, to: dark, <<: *down}
flows:
  - {from: R1, to: R10, class: bulk, rate_bps: 3.53e9}
  - {from: R1, to: R10, class: video, rate_bps: 4e8}
  - {from: R10, to: R1, class: bulk, rate_bps: 12e8}
  - {from: חיפה, to: دبي, class: voice, rate_bps: 1e7}
  - {from: R3, to: R2, class: voice, rate_bps: 1e7}
detours:
  - {node: R1, to: R10, class: video, paths: [{via: [R2]}]}
  - {node: R10, to: R1, paths: [{weight: 3}, {via: [R2]}]}
