#!/bin/sh
# Holds the links between routers to the capacity that lab.clab.yml states. The rate is in kbit/s.
set -eu
for router in r1 r2 r3; do
	for port in e1-1 e1-2; do
		containerlab tools netem set --node "clab-srl-$router" --interface "$port" --rate 4000
	done
done
