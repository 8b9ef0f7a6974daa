# A made-up backbone of ten cities at its busy hour, for docs/guides/planning.md.
# backbone-week.csv.gz has a made-up week of its traffic, hour by hour.
version: 2

nodes:
  - {name: SEA, lat: 47.61, lon: -122.33, <<: &router {max_waypoints: 1}}
  - {name: SJC, lat: 37.34, lon: -121.89, <<: *router}
  - {name: LAX, lat: 34.05, lon: -118.24, <<: *router}
  - {name: DEN, lat: 39.74, lon: -104.99, <<: *router}
  - {name: DAL, lat: 32.78, lon: -96.80, <<: *router}
  - {name: CHI, lat: 41.88, lon: -87.63, <<: *router}
  - {name: ATL, lat: 33.75, lon: -84.39, <<: *router}
  - {name: MIA, lat: 25.76, lon: -80.19, <<: *router}
  - {name: IAD, lat: 39.04, lon: -77.49, <<: *router}
  - {name: NYC, lat: 40.71, lon: -74.01, <<: *router}

classes:
  - {name: voice, dscp: [46], max_delay_s: 0.023, max_loss: 0.001}
  - {name: business, dscp: [26], max_delay_s: 0.04, max_loss: 0.005}
  - {name: internet}

# Delays come from the positions. Most links are bundles of 100G members.
links:
  - name: SEA-SJC
    from: SEA
    to: SJC
    capacity_bps: 200e9
    members: 2
    metric: 11
    # Every link has this port; the others merge it in.
    <<: &port
      scheduler: wfq
      queues:
        - {name: priority, classes: [voice], strict: true}
        - {name: assured, classes: [business], weight: 60}
        - {name: default, classes: [internet], weight: 40}
  - {name: SJC-SEA, from: SJC, to: SEA, capacity_bps: 200e9, members: 2, metric: 11, <<: *port}
  - {name: SEA-CHI, from: SEA, to: CHI, capacity_bps: 200e9, members: 2, metric: 28, <<: *port}
  - {name: CHI-SEA, from: CHI, to: SEA, capacity_bps: 200e9, members: 2, metric: 28, <<: *port}
  - {name: SJC-LAX, from: SJC, to: LAX, capacity_bps: 300e9, members: 3, metric: 5, <<: *port}
  - {name: LAX-SJC, from: LAX, to: SJC, capacity_bps: 300e9, members: 3, metric: 5, <<: *port}
  - {name: LAX-DAL, from: LAX, to: DAL, capacity_bps: 300e9, members: 3, metric: 20, <<: *port}
  - {name: DAL-LAX, from: DAL, to: LAX, capacity_bps: 300e9, members: 3, metric: 20, <<: *port}
  - {name: DEN-CHI, from: DEN, to: CHI, capacity_bps: 300e9, members: 3, metric: 15, <<: *port}
  - {name: CHI-DEN, from: CHI, to: DEN, capacity_bps: 300e9, members: 3, metric: 15, <<: *port}
  - {name: DAL-ATL, from: DAL, to: ATL, capacity_bps: 300e9, members: 3, metric: 12, <<: *port}
  - {name: ATL-DAL, from: ATL, to: DAL, capacity_bps: 300e9, members: 3, metric: 12, <<: *port}
  - {name: CHI-ATL, from: CHI, to: ATL, capacity_bps: 200e9, members: 2, metric: 10, <<: *port}
  - {name: ATL-CHI, from: ATL, to: CHI, capacity_bps: 200e9, members: 2, metric: 10, <<: *port}
  - {name: ATL-IAD, from: ATL, to: IAD, capacity_bps: 400e9, members: 4, metric: 9, <<: *port}
  - {name: IAD-ATL, from: IAD, to: ATL, capacity_bps: 400e9, members: 4, metric: 9, <<: *port}
  - {name: IAD-NYC, from: IAD, to: NYC, capacity_bps: 300e9, members: 3, metric: 4, <<: *port}
  - {name: NYC-IAD, from: NYC, to: IAD, capacity_bps: 300e9, members: 3, metric: 4, <<: *port}
  # Miami has two single links.
  - {name: DAL-MIA, from: DAL, to: MIA, capacity_bps: 100e9, metric: 18, <<: *port}
  - {name: MIA-DAL, from: MIA, to: DAL, capacity_bps: 100e9, metric: 18, <<: *port}
  - {name: ATL-MIA, from: ATL, to: MIA, capacity_bps: 100e9, metric: 10, <<: *port}
  - {name: MIA-ATL, from: MIA, to: ATL, capacity_bps: 100e9, metric: 10, <<: *port}
  # Both ways from Chicago to the east coast lie in one duct.
  - {name: CHI-NYC, from: CHI, to: NYC, capacity_bps: 300e9, members: 3, metric: 12, risks: [ohio-duct], <<: *port}
  - {name: NYC-CHI, from: NYC, to: CHI, capacity_bps: 300e9, members: 3, metric: 12, risks: [ohio-duct], <<: *port}
  - {name: CHI-IAD, from: CHI, to: IAD, capacity_bps: 300e9, members: 3, metric: 9, risks: [ohio-duct], <<: *port}
  - {name: IAD-CHI, from: IAD, to: CHI, capacity_bps: 300e9, members: 3, metric: 9, risks: [ohio-duct], <<: *port}
  # Two of Denver's connections end on one line card.
  - {name: SJC-DEN, from: SJC, to: DEN, capacity_bps: 300e9, members: 3, metric: 15, risks: [den-card-1], <<: *port}
  - {name: DEN-SJC, from: DEN, to: SJC, capacity_bps: 300e9, members: 3, metric: 15, risks: [den-card-1], <<: *port}
  - {name: DEN-DAL, from: DEN, to: DAL, capacity_bps: 200e9, members: 2, metric: 11, risks: [den-card-1], <<: *port}
  - {name: DAL-DEN, from: DAL, to: DEN, capacity_bps: 200e9, members: 2, metric: 11, risks: [den-card-1], <<: *port}

flows:
  # From the peers in Ashburn and San Jose to the customers.
  - {from: IAD, to: NYC, class: internet, rate_bps: 90e9}
  - {from: IAD, to: CHI, class: internet, rate_bps: 100e9}
  - {from: IAD, to: ATL, class: internet, rate_bps: 70e9}
  - {from: IAD, to: MIA, class: internet, rate_bps: 60e9}
  - {from: IAD, to: DAL, class: internet, rate_bps: 65e9}
  - {from: IAD, to: DEN, class: internet, rate_bps: 30e9}
  - {from: SJC, to: SEA, class: internet, rate_bps: 65e9}
  - {from: SJC, to: LAX, class: internet, rate_bps: 105e9}
  - {from: SJC, to: DEN, class: internet, rate_bps: 50e9}
  - {from: SJC, to: DAL, class: internet, rate_bps: 50e9}
  - {from: SJC, to: CHI, class: internet, rate_bps: 60e9}
  - {from: SJC, to: MIA, class: internet, rate_bps: 20e9}
  # To the peers. They can also be reached in New York and Los Angeles.
  - {from: CHI, to: IAD, class: internet, rate_bps: 50e9, exits: [NYC]}
  - {from: ATL, to: IAD, class: internet, rate_bps: 40e9, exits: [NYC]}
  - {from: MIA, to: IAD, class: internet, rate_bps: 25e9, exits: [NYC]}
  - {from: SEA, to: SJC, class: internet, rate_bps: 30e9, exits: [LAX]}
  - {from: DEN, to: SJC, class: internet, rate_bps: 30e9, exits: [LAX]}
  - {from: DAL, to: SJC, class: internet, rate_bps: 40e9, exits: [LAX]}
  # Between customers' sites.
  - {from: NYC, to: LAX, class: business, rate_bps: 25e9}
  - {from: LAX, to: NYC, class: business, rate_bps: 25e9}
  - {from: NYC, to: SEA, class: business, rate_bps: 20e9}
  - {from: SEA, to: NYC, class: business, rate_bps: 20e9}
  - {from: NYC, to: CHI, class: business, rate_bps: 30e9}
  - {from: CHI, to: NYC, class: business, rate_bps: 30e9}
  - {from: NYC, to: LAX, class: voice, rate_bps: 2e9}
  - {from: LAX, to: NYC, class: voice, rate_bps: 2e9}
  - {from: SEA, to: ATL, class: voice, rate_bps: 1e9}
  - {from: ATL, to: SEA, class: voice, rate_bps: 1e9}
