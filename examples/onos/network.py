#!/usr/bin/env python3
"""Four Open vSwitches in a ring of 10 Mbit/s links, with traffic, under an ONOS on this machine.

    s1 --- s2
    |      |
    s3 --- s4

flows.json sends h1's 6 Mbit/s to h4 by way of s2, where h2's 3 Mbit/s join them.
"""
from mininet.cli import CLI
from mininet.link import TCLink
from mininet.net import Mininet
from mininet.node import RemoteController

# A switch's ports 1 and 2 are in the ring, and port 3 leads to its host.
RING = [("s1", 1, "s2", 1), ("s2", 2, "s4", 1), ("s1", 2, "s3", 1), ("s3", 2, "s4", 2)]
KBIT_PER_SECOND_TO_H4 = {"h1": 6000, "h2": 3000}
# A group hashes whole connections, so a split needs many of them.
STREAMS = 50

net = Mininet(controller=None, link=TCLink, autoSetMacs=True, autoStaticArp=True)
net.addController("onos", controller=RemoteController, ip="127.0.0.1", port=6653)
for n in range(1, 5):
    switch = net.addSwitch(f"s{n}", protocols="OpenFlow13")
    net.addLink(switch, net.addHost(f"h{n}", ip=f"10.0.{n}.1/16"), port1=3)
for a, a_port, b, b_port in RING:
    net.addLink(a, b, port1=a_port, port2=b_port, bw=10, delay="1ms")
net.start()

try:
    input("Post netcfg.json and flows.json to ONOS, then press Enter to start the traffic. ")
    net["h4"].cmd("iperf -s -u > /dev/null 2>&1 &")
    for host, rate in KBIT_PER_SECOND_TO_H4.items():
        net[host].cmd(f"iperf -c 10.0.4.1 -u -P {STREAMS} -b {rate // STREAMS}k -l 1400 -t 86400 > /dev/null 2>&1 &")
    CLI(net)
finally:
    net.stop()
