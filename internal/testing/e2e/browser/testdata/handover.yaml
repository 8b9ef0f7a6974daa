# Madrid follows SAT-1 until 09:01:00, and has SAT-2 from five seconds later.
version: 2
time: 2026-03-02T09:00:40Z
nodes:
  - {name: Madrid, kind: gateway, lat: 40, lon: -4}
  - {name: Delhi, kind: gateway, lat: 29, lon: 77}
  - {name: SAT-1, kind: satellite, lat: 55, lon: 25, altitude_m: 780e3}
  - {name: SAT-2, kind: satellite, lat: 0, lon: 25, altitude_m: 780e3}
links:
  - {name: up-1, from: Madrid, to: SAT-1, <<: &first {capacity_bps: 1e9, windows: [{end: 2026-03-02T09:01:00Z}]}}
  - {name: down-1, from: SAT-1, to: Madrid, <<: *first}
  - {name: up-2, from: Madrid, to: SAT-2,
     <<: &second {capacity_bps: 1e9, windows: [{start: 2026-03-02T09:01:05Z, end: 2026-03-02T09:09:00Z}]}}
  - {name: down-2, from: SAT-2, to: Madrid, <<: *second}
  - {name: 1-Delhi, from: SAT-1, to: Delhi, capacity_bps: 1e9}
  - {name: Delhi-1, from: Delhi, to: SAT-1, capacity_bps: 1e9}
  - {name: 2-Delhi, from: SAT-2, to: Delhi, capacity_bps: 1e9}
  - {name: Delhi-2, from: Delhi, to: SAT-2, capacity_bps: 1e9}
flows:
  - {from: Madrid, to: Delhi, rate_bps: 3e8}
