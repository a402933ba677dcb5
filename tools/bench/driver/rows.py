# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""What is compared, and the targets."""
from dataclasses import dataclass, replace
from functools import partial
from typing import Callable, Optional, Sequence

from . import connected, connecting, foreign, measure, stacks, storage
from .lab import RELEASE, Lab, Wiring
from .measure import Sample, exchange, into_sink
from .stacks import Traffic
from .switch import Switch

Measure = Callable[[Lab], Sample]

PLAIN = Wiring()
XROCE = Wiring(xroce_sends=True, xroce_receives=True)
NATIVE = replace(XROCE, mode="native")
SENDER = Wiring(xroce_sends=True)
LARGE_MTU = 4200
LARGEST_IN_1500 = 1024
MEGABYTE = 1 << 20
LARGE = replace(XROCE, mtu=LARGE_MTU)
SIZES = (64, 1024, 4096)
SWEEP_SIZES = (16, 64, 128, 256, 512, 1024, 2048, 4096)


@dataclass(frozen=True)
class Target:
    """The subject's median over the best of the others'; with no others, the median itself."""
    others: Sequence[str] = ()
    at_least: Optional[float] = None
    at_most: Optional[float] = None
    subject: str = "xroce"
    metric: Optional[str] = None


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    metric: str
    # Either each peer is measured by itself, or one function measures them all.
    peers: dict[str, Measure] | Callable[[Lab], dict[str, Sample]]
    targets: Sequence[Target] = ()
    once: bool = False
    # The path and size of a stream, for the plot and the line-rate arithmetic.
    point: Optional[tuple[str, int]] = None
    # The summary shows xroce beside the strongest of these, and leaves out a row with none.
    rivals: Sequence[str] = ()


def times(factor: Optional[float], *others: str) -> Target:
    return Target(others, at_least=factor)


def xroce_and_udp(mtu: int = 1500, **options: object) -> dict[str, Measure]:
    return {
        "xroce": partial(exchange, wiring=replace(XROCE, mtu=mtu), transport="verbs", **options),
        "udp": partial(exchange, wiring=Wiring(mtu=mtu), transport="udp", **options),
    }


def mtu_for(size: int) -> int:
    return 1500 if size <= LARGEST_IN_1500 else LARGE_MTU


def veth_stream(size: int, *targets: Target, **more: Measure) -> Row:
    socket = partial(exchange, wiring=Wiring(mtu=mtu_for(size)), size=size)
    peers = {**xroce_and_udp(mtu_for(size), size=size),
             "udp-gso-gro": partial(socket, transport="udp-gro"),
             "tcp": partial(socket, transport="tcp"), **more}
    return Row(f"veth-{size}", f"veth, {size} B, chains of 32", "rate", peers, targets,
               point=("veth", size), rivals=[name for name in peers if name != "xroce"])


def small_veth_stream() -> Row:
    longer = partial(exchange, wiring=PLAIN, transport="udp-gro", batch=64)
    return veth_stream(64, times(1, "udp-gso-gro"), times(15, "udp"), times(None, "tcp"),
                       times(None, "udp-gso-gro-64"), **{"udp-gso-gro-64": longer})


def scattered() -> Row:
    """One receiver has all the addresses, since several that poll would fight over its core."""
    hosts = 8
    stream = partial(exchange, size=1024, sizes=5, hosts=hosts)
    peers = {name: partial(stream, wiring=replace(wiring, receiver_addresses=hosts),
                           transport=transport)
             for name, wiring, transport in (("xroce", XROCE, "verbs"), ("udp", PLAIN, "udp"))}
    return Row("veth-scattered", f"veth, 64 to 1024 B and {hosts} destinations in turn", "rate",
               peers, [times(3, "udp")], rivals=["udp"])


def real_frames(size: int) -> Row:
    def peer(wiring: Wiring, transport: str = "verbs") -> Measure:
        return partial(exchange, wiring=replace(wiring, segmented=True, mtu=mtu_for(size)),
                       transport=transport, size=size)

    return Row(f"frames-{size}", f"veth with segmentation forced off, {size} B", "rate",
               {"xroce": peer(XROCE), "xroce-native": peer(NATIVE),
                RELEASE: peer(replace(XROCE, released=True)),
                "udp-gso-gro": peer(Wiring(gro=True), "udp-gro")},
               [times(1, RELEASE), Target([RELEASE], subject="xroce-native"),
                times(None, "udp-gso-gro")], rivals=["udp-gso-gro"])


def sender_alone(size: int) -> Row:
    """What a host pays whose NIC does the segmenting."""
    mtu = mtu_for(size)
    send = partial(into_sink, size=size)
    return Row(f"sender-{size}", f"the sender alone, {size} B, chains of 32", "rate",
               {"xroce": partial(send, wiring=replace(SENDER, mtu=mtu), transport="verbs"),
                "udp-gso": partial(send, wiring=Wiring(mtu=mtu), transport="udp-gso")},
               [times(None, "udp-gso")], point=("sender", size), rivals=["udp-gso"])


def loopback_stream(size: int, factor: Optional[float] = None) -> Row:
    """As with UCX's own queue, the receive buffers stay in the cache."""
    depth = min(2048, MEGABYTE // size)
    peers = {"xroce": partial(exchange, wiring=replace(XROCE, mtu=mtu_for(size)),
                              transport="verbs", size=size, depth=depth, loopback=True),
             "ucx-shm": partial(measure.ucx_shared_memory, size=size)}
    return Row(f"loopback-{size}", f"loopback, {size} B, chains of 32", "rate", peers,
               [times(factor, "ucx-shm")], point=("loopback", size), rivals=["ucx-shm"])


def many_objects(path: str, factor: Optional[float]) -> Row:
    one = partial(exchange, wiring=XROCE, transport="verbs", loopback=path == "loopback")
    return Row(f"{path}-many", f"{path}, 64 B, 1,000 QPs and 10,000 AHs in turn", "rate",
               {"xroce": partial(one, qps=1000, ahs=10000), "one-qp-one-ah": one},
               [times(factor, "one-qp-one-ah")], rivals=["one-qp-one-ah"])


def two_senders() -> Row:
    one = partial(into_sink, wiring=replace(SENDER, queues=measure.CPU_COUNT), transport="verbs")
    return Row("two-senders", "two senders alone, on two cores, 64 B", "rate",
               {"xroce": partial(one, senders=2),
                "two-threads": partial(one, senders=2, as_threads=True), "one-sender": one},
               [times(1.8, "one-sender"),
                Target(["one-sender"], at_least=1.7, subject="two-threads")],
               rivals=["one-sender"])


def last_post() -> Row:
    peers = {name: partial(exchange, wiring=XROCE, transport="verbs", test=test)
             for name, test in (("then-sleeps", "burst-sleep"), ("then-computes", "burst-compute"))}
    return Row("last-post", "the last post of a burst, with no further call, until received",
               "p99_ns", peers, [Target(subject=name, at_most=200_000) for name in peers])


def foreign_traffic() -> list[Row]:
    def peers(sample: Callable[..., Sample], others: dict[str, Wiring]) -> dict[str, Measure]:
        return {name: partial(sample, wiring=wiring)
                for name, wiring in {"xroce": XROCE, "xroce-native": NATIVE, **others}.items()}

    unloaded = {"unloaded": PLAIN}
    targets = [times(0.95, "unloaded"), Target(["unloaded"], subject="xroce-native")]
    return [
        Row("foreign-tcp", "TCP (iperf3) on a veth with xroce loaded", "bandwidth",
            peers(foreign.iperf, unloaded), targets, rivals=["unloaded"]),
        Row("foreign-stream", "a 64 B UDP stream on a veth with xroce loaded", "rate",
            peers(partial(exchange, transport="udp"), unloaded), targets),
        Row("foreign-frame", "the receive program on a frame that is not ours", "frame_ns",
            peers(foreign.frame_cost, {"empty-xdp": Wiring(empty_xdp=True)})),
    ]


def object_costs(kind: str, title: str) -> Row:
    flat = [Target(["tenth"], subject="limit", metric=metric) for metric in ("create_ns", "bytes")]
    return Row(f"objects-{kind}", f"per {title}, at a tenth of the limit and at the limit",
               "create_ns", partial(measure.objects, kind=kind), flat, once=True)


def stack_rows(name: str, title: str, stack: Callable[..., Sample]) -> list[Row]:
    def peers(traffic: Traffic) -> dict[str, Measure]:
        mtu = mtu_for(traffic.size)
        return {peer: partial(stack, wiring=replace(wiring, mtu=mtu), traffic=kind)
                for peer, wiring, kind in (("xroce", XROCE, traffic),
                                           ("xroce-ud", XROCE, replace(traffic, transport="ud")),
                                           ("tcp", PLAIN, traffic))}

    return [
        Row(f"{name}-rate", f"{title}, 8 B stream", "rate",
            peers(Traffic(8, nominal_rate=500_000)), [times(5, "tcp")], rivals=["tcp"]),
        Row(f"{name}-latency", f"{title}, 8 B ping-pong, half a round trip", "p50_ns",
            peers(Traffic(8, nominal_rate=100_000, pingpong=True)), [Target(["tcp"], at_most=1)],
            rivals=["tcp"]),
        Row(f"{name}-bandwidth", f"{title}, 1 MB stream",
            "bandwidth", peers(Traffic(1 << 20, nominal_rate=2000)), [times(1, "tcp")],
            rivals=["tcp"]),
    ]


def rc_bulk(name: str, title: str, program: str, factor: float, loopback: bool = False) -> Row:
    tcp = partial(foreign.iperf, wiring=Wiring(mtu=LARGE_MTU), loopback=loopback)
    peers = {"xroce": partial(connected.stream, wiring=LARGE, program=program, size=MEGABYTE,
                              loopback=loopback),
             "tcp": tcp, "tcp-1m": partial(tcp, length="1M")}
    return Row(name, title, "bandwidth", peers, [times(factor, "tcp", "tcp-1m")],
               rivals=["tcp", "tcp-1m"])


def rc_with_loss(name: str, title: str, wiring: Wiring) -> Row:
    write = partial(connected.stream, wiring=wiring, program="ib_write_bw", size=MEGABYTE)
    return Row(name, f"RC write of 1 MB, 0.1% of {title} lost", "bandwidth",
               {"xroce": partial(write, switch=Switch(lost=1)),
                "no-loss": partial(write, switch=Switch())},
               [times(0.5, "no-loss")], rivals=["no-loss"])


def rc_rows() -> list[Row]:
    bottleneck = Switch(senders=4, mbps=1000, queue_bytes=256 << 10)
    return [
        rc_bulk("rc-write", "RC write of 1 MB, veth", "ib_write_bw", 1),
        rc_bulk("rc-read", "RC read of 1 MB, veth", "ib_read_bw", 1),
        rc_bulk("rc-loopback", "RC write of 1 MB, loopback", "ib_write_bw", 1.5, loopback=True),
        Row("rc-rate", "RC write of 64 B, one a post, veth", "rate",
            {"xroce": partial(connected.stream, wiring=XROCE, program="ib_write_bw", size=64),
             "tcp-nodelay": partial(exchange, wiring=PLAIN, transport="tcp", batch=1)},
            [times(10, "tcp-nodelay")], rivals=["tcp-nodelay"]),
        Row("rc-send-latency", "RC send, both polling, half a round trip", "p50_ns",
            {"xroce": partial(connected.latency, wiring=XROCE, program="ib_send_lat"),
             "tcp": partial(exchange, wiring=PLAIN, transport="tcp", test="pingpong")},
            [Target(["tcp"], at_most=0.6)], rivals=["tcp"]),
        Row("rc-read-latency", "RC read, target asleep, a round trip", "p50_ns",
            {"xroce": partial(connected.latency, wiring=XROCE, program="ib_read_lat"),
             "tcp": partial(measure.round_trip, wiring=PLAIN, transport="tcp-sleep")},
            [Target(["tcp"], at_most=1)], rivals=["tcp"]),
        rc_with_loss("rc-loss", "trains", LARGE),
        rc_with_loss("rc-loss-frames", "frames", replace(LARGE, segmented=True)),
        Row("rc-incast", "four RC senders into 1 Gb/s with a 256 KB queue", "bandwidth",
            partial(connected.incast, wiring=LARGE, switch=bottleneck),
            [times(0.8, "link"), Target(["fair-share"], at_least=0.5, subject="slowest")],
            rivals=["link"]),
    ]


def connections() -> Row:
    cmtime = partial(connecting.cmtime, wiring=XROCE)
    return Row("connections", "1,000 RC connections to one listener", "connections_per_s",
               {"xroce": partial(cmtime, count=1000), "tenth": partial(cmtime, count=100),
                "tcp": partial(connecting.tcp, wiring=PLAIN, count=1000)},
               [times(None, "tcp"), times(None, "tenth")], rivals=["tcp"])


def disk_reads(kilobytes: int, metric: str) -> Row:
    read = partial(storage.reads, size=kilobytes << 10)
    return Row(f"iser-{kilobytes}k", f"a disk over iSER, reads of {kilobytes} KB", metric,
               {"xroce": partial(read, wiring=LARGE),
                "iscsi": partial(read, wiring=Wiring(mtu=LARGE_MTU))},
               [times(None, "iscsi")], rivals=["iscsi"])


ROWS = [
    small_veth_stream(),
    *(veth_stream(size, times(0.5, "udp-gso-gro"), times(1, "tcp"), times(None, "udp"))
      for size in (1024, 4096)),
    Row("veth-single", "veth, 64 B, one request a post", "rate", xroce_and_udp(batch=1),
        [times(12, "udp")], rivals=["udp"]),
    scattered(),
    Row("veth-pingpong", "veth, 64 B ping-pong, half a round trip", "p50_ns",
        xroce_and_udp(test="pingpong"), [Target(["udp"], at_most=0.6)], rivals=["udp"]),
    many_objects("veth", None),
    *map(real_frames, SIZES),
    loopback_stream(64, 1.5),
    loopback_stream(1024, 1.2),
    loopback_stream(4096, 0.7),
    Row("loopback-pingpong", "loopback, 64 B ping-pong, half a round trip", "p50_ns",
        xroce_and_udp(test="pingpong", loopback=True), [Target(["udp"])]),
    many_objects("loopback", 0.7),
    *map(sender_alone, SIZES),
    two_senders(),
    last_post(),
    *rc_rows(),
    connections(),
    disk_reads(4, "reads_per_s"),
    disk_reads(256, "bandwidth"),
    *stack_rows("ucx", "UCX over RC", stacks.ucx),
    *stack_rows("mpi", "Open MPI over RC", stacks.mpi),
    *foreign_traffic(),
    Row("idle", "idle", "wakeups_per_s", partial(measure.idle, wiring=XROCE),
        [Target(subject=name, at_most=0) for name in ("service", "program")], once=True),
    Row("context-memory", "a context with one QP of 512 receives", "bytes",
        {"xroce": measure.one_context}, [Target(at_most=8_000_000)], once=True),
    object_costs("qp", "QP"),
    object_costs("ah", "address handle"),
    object_costs("group", "multicast group"),
    object_costs("context", "context with one QP"),
    Row("guest", "UD, 64 B, in a guest (emulated CPU)", "rate",
        partial(measure.perftest_in_guest, work="datagrams", size=64), [times(None, "soft-roce")],
        once=True, rivals=["soft-roce"]),
    Row("guest-rc", "RC write of 1 MB, in a guest (emulated CPU)", "bandwidth",
        partial(measure.perftest_in_guest, work="writes", size=MEGABYTE), [times(3, "soft-roce")],
        once=True, rivals=["soft-roce"]),
    Row("guest-connections", "30 RC connections, in a guest (emulated CPU)", "connections_per_s",
        partial(connecting.cmtime_in_guest, count=30), [times(None, "soft-roce")],
        once=True, rivals=["soft-roce"]),
]

SWEEP = [*(veth_stream(size, times(None, "udp-gso-gro", "tcp")) for size in SWEEP_SIZES),
         *map(sender_alone, SWEEP_SIZES), *map(loopback_stream, SWEEP_SIZES)]
