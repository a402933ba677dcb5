# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Hosts around a bridge that loses packets, or has a slow port with a short queue."""
from dataclasses import dataclass
from functools import cache

from .lab import NIC, Host, Lab, Link, Wiring
from .measure import ROCE_PORT


@dataclass(frozen=True)
class Switch:
    senders: int = 1
    # Of each thousand that come in by a port. A train that is still whole counts as one.
    lost: int = 0
    # Of the receiver's port.
    mbps: int = 0
    queue_bytes: int = 0


@dataclass(frozen=True)
class Network:
    senders: list[Host]
    receiver: Host

    def link(self) -> Link:
        return Link(self.senders[0], self.receiver)


def plug_in(lab: Lab, bridge: Host, number: int, wiring: Wiring, switch: Switch) -> Host:
    host, port = lab.make_host(f"10.0.0.{number}", lab), f"port{number}"
    bridge.run("ip", "link", "add", port, "mtu", wiring.mtu, "master", "bridge", "up",
               "type", "veth", "peer", "name", NIC, "mtu", wiring.mtu, "netns", host.namespace)
    if switch.lost:
        bridge.run("nft", f"""table netdev {port} {{
            chain arrivals {{
                type filter hook ingress device {port} priority 0
                udp dport {ROCE_PORT} numgen random mod 1000 < {switch.lost} drop
            }}
        }}""")
    host.bring_up(wiring)
    host.await_carrier()
    host.load(wiring, lab)
    return host


@cache
def make_network(lab: Lab, wiring: Wiring, switch: Switch) -> Network:
    bridge = lab.make_host("", lab)
    bridge.run("ip", "link", "add", "bridge", "up", "type", "bridge")
    receiver, *senders = (plug_in(lab, bridge, number, wiring, switch)
                          for number in range(1, switch.senders + 2))
    if switch.mbps:
        bridge.run("tc", "qdisc", "add", "dev", "port1", "root", "tbf",
                   "rate", f"{switch.mbps}mbit", "burst", "32kb", "limit", switch.queue_bytes)
    return Network(senders, receiver)
