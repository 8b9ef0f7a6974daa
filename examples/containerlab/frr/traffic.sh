#!/bin/sh
# Sends what traffic.csv states from h1 to h2, for an hour or until Ctrl-C.
# Routers split by flow, so there are many. A payload of 1,000 bytes makes a frame of 1,042.
set -eu
docker exec clab-frr-h2 iperf3 --server --daemon --one-off
sleep 1
docker exec -it clab-frr-h1 iperf3 --client 10.1.2.2 --udp --parallel 32 --bitrate 270000 --length 1000 --time 3600 --interval 60
