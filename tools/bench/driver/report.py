# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""A report as aligned text or as Markdown."""
from typing import Callable, Iterator, Sequence

from .results import LINK_GBITS, Result

Table = list[Sequence[str]]
Section = tuple[str, Sequence[str], Table]

RATES = {"rate": "msg/s", "reads_per_s": "reads/s", "connections_per_s": "conn/s"}
DETAILS = {"loss": "loss", "sender_cpu_ns": "sender CPU", "receiver_cpu_ns": "receiver CPU",
           "p50_ns": "p50", "p99_ns": "p99", "p999_ns": "p99.9", "cpu_ns_per_s": "CPU",
           "count": "count", "create_ns": "time", "bytes": "memory"}


def scaled(value: float, units: Sequence[str]) -> str:
    while abs(value) >= 999.5 and len(units) > 1:
        value, units = value / 1000, units[1:]
    return f"{value:.3g} {units[0]}"


def quantity(metric: str, value: float) -> str:
    if unit := RATES.get(metric):
        return scaled(value, (unit, f"k {unit}", f"M {unit}"))
    if metric == "bandwidth":
        return scaled(value, ("B/s", "kB/s", "MB/s", "GB/s"))
    if metric == "bytes":
        return scaled(value, ("B", "kB", "MB"))
    if "_ns" in metric:
        return scaled(value, ("ns", "µs", "ms", "s")) + ("/s" if metric.endswith("_per_s") else "")
    layouts = {"loss": "{:.1%}", "wakeups_per_s": "{:.3g} wake-ups/s"}
    return layouts.get(metric, "{:g}").format(value)


def measurements(row: Result) -> Iterator[Sequence[str]]:
    metric = row["metric"]
    for name, peer in row["peers"].items():
        medians = peer["median"]
        spread = " to ".join(quantity(metric, peer[end]) for end in ("min", "max"))
        timed = "samples" in medians
        details = ", ".join(f"{label} {quantity(key, medians[key])}"
                            for key, label in DETAILS.items()
                            if key in medians and key != metric
                            and not (timed and key.endswith("cpu_ns")))
        if medians.get("out_of_order"):
            details += f", {medians['out_of_order']:g} out of order and counted as lost"
        label = f"{DETAILS[metric]} " if timed else ""
        yield (name, label + quantity(metric, medians[metric]),
               spread if len(peer["samples"]) > 1 else "one run", details)
    for name, error in row["errors"].items():
        yield name, "failed", "", error


def ratio(comparison: Result) -> str:
    spread = " ({:.3g} to {:.3g})".format(*comparison["spread"]) if comparison["spread"] else ""
    return f"{comparison['value']:.3g}x{spread}"


def verdicts(row: Result) -> Iterator[Sequence[str]]:
    for target in row["targets"]:
        def show(value: float) -> str:
            return f"{value:.3g}x" if target["versus"] else quantity(target["metric"], value)

        what = " / ".join(filter(None, (target["subject"], target["versus"])))
        if target["metric"] in DETAILS:
            what += f" ({DETAILS[target['metric']]})"
        bound = "".join(f"{key.replace('_', ' ')} {show(target[key])}"
                        for key in ("at_least", "at_most") if target[key] is not None)
        outcome = {True: "met", False: "missed", None: ""}[target["met"]]
        yield what, ratio(target) if target["versus"] else show(target["value"]), bound, outcome


def by_row(rows: list[Result], key: str,
           cells: Callable[[Result], Iterator[Sequence[str]]]) -> Table:
    return [("" if index else row[key], *line)
            for row in rows for index, line in enumerate(cells(row))]


def beside_strongest(row: Result) -> Iterator[Sequence[str]]:
    if best := row["strongest"]:
        ours, theirs = (quantity(row["metric"], row["peers"][name]["median"][row["metric"]])
                        for name in (best["subject"], best["versus"]))
        yield ours, best["versus"], theirs, ratio(best)


def line_rates(report: Result) -> Section:
    return ("Line rate (arithmetic from the sender alone; no NIC was measured)",
            ("Payload", "One sending core", "On the wire",
             *(f"Cores for {link} GbE" for link in LINK_GBITS)),
            [(f"{line['size']} B", quantity("rate", line["rate"]),
              f"{line['wire_gbits']:.3g} Gb/s",
              *(f"{cores:.1f}" for cores in line["cores"].values()))
             for line in report["line_rate"]])


def in_full(report: Result, key: str) -> list[Section]:
    return [("Measurements (CPU is per delivered message; receivers busy-poll)",
             ("Work", "Peer", "Median", "Spread", "Also"),
             by_row(report["rows"], key, measurements)),
            line_rates(report),
            ("Targets (ratios of medians, and their range over the runs)",
             ("Work", "Comparison", "Result", "Target", "Outcome"),
             by_row(report["rows"], key, verdicts))]


def conditions(report: Result) -> str:
    return ("{cpu}, {cpu_count} CPUs, Linux {kernel}; {runs} interleaved runs of {seconds:g} s; "
            "`{command}`").format(**report)


def text(report: Result) -> str:
    lines = [conditions(report)]
    for title, header, body in in_full(report, "name"):
        if body:
            widths = [max(map(len, column)) for column in zip(header, *body)]
            lines += ["", title, *("  ".join(map(str.ljust, cells, widths)).rstrip()
                                   for cells in (header, *body))]
    return "\n".join(lines) + "\n"


def as_markdown(report: Result, sections: list[Section]) -> str:
    lines = [conditions(report)]
    for title, header, body in sections:
        if body:
            lines += ["", f"### {title}", "",
                      *("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
                        for cells in (header, ["---"] * len(header), *body))]
    return "\n".join(lines) + "\n"


def markdown(report: Result) -> str:
    return as_markdown(report, in_full(report, "title"))


def summary(report: Result) -> str:
    """The tables of docs/performance.md, which has no targets."""
    return as_markdown(report, [
        ("Beside the strongest peer", ("Work", "xroce", "Peer", "Its median", "Ratio (range)"),
         by_row(report["rows"], "title", beside_strongest)),
        line_rates(report)])
