# For the four switches of network.py. See docs/guides/onos.md.
version: 1
onos:
  url: http://localhost:8181
  # Lets plans use ONOS's switches. Nothing is sent without --mode auto.
  steer: true
policy:
  # On a square, a failure would make a switch turn a detour back, which OpenFlow cannot do. Accept that only in a lab.
  survive_failures: false
