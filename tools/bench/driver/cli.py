# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Compares xroce with its peers in network namespaces on this host.

Prints the results, and writes them as JSON, Markdown, a summary for the documentation and, for a
sweep, SVG. A missed target is reported; only a measurement that could not be made ends with
status 1.
"""
import argparse
import json
import os
import platform
import re
import shlex
import signal
import sys
from fnmatch import fnmatch
from pathlib import Path

from . import plot, report
from .lab import BUILD, Failure, Lab
from .measure import CPU_COUNT, Sample
from .results import Result, line_rate, summarise
from .rows import ROWS, SWEEP, Row

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def parse_arguments() -> tuple[argparse.Namespace, list[Row]]:
    allowed = sorted(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="a name or a pattern such as 'veth-*' (all)")
    add("--list", action="store_true", help="name the rows, and run nothing")
    add("--sweep", action="store_true", help="choose among streams of 16 to 4096 bytes, and plot")
    add("--skip", action="append", default=[], metavar="ROW", help="leave these rows out")
    add("--peers", type=lambda text: text.split(","), metavar="A,B", help="only these peers")
    add("--runs", type=int, default=5, help="runs of each peer (%(default)s)")
    add("--seconds", type=float, default=0.5, help="length of a run (%(default)s)")
    add("--cpus", type=int, nargs=2, default=[allowed[0], allowed[-1]],
        metavar=("SENDER", "RECEIVER"), help="cores to pin to (the first and the last)")
    add("--with", dest="bench_options", type=shlex.split, default=[], metavar="OPTIONS",
        help="passed on to xroce-bench, as in --with=--depth=512")
    add("--output", type=Path, metavar="STEM",
        help="write STEM.json, .md, .summary.md and .svg (build/bench, or build/sweep)")
    args = parser.parse_intermixed_args()

    rows = SWEEP if args.sweep else ROWS
    for pattern in args.rows + args.skip:
        if not any(fnmatch(row.name, pattern) for row in rows):
            parser.error(f"no row matches '{pattern}'; see --list")
    if args.runs < 1 or not args.seconds > 0:
        parser.error("--runs and --seconds must be above 0")
    if not args.list and (len(set(args.cpus)) < 2 or not set(args.cpus) <= set(allowed)):
        parser.error(f"sender and receiver need two different CPUs out of {allowed}")
    args.output = args.output or BUILD / ("sweep" if args.sweep else "bench")
    if not args.list and not args.output.parent.is_dir():
        parser.error(f"there is no folder {args.output.parent}; run make, or give --output")
    rows = [row for row in rows if any(fnmatch(row.name, each) for each in args.rows or ["*"])
            and not any(fnmatch(row.name, each) for each in args.skip)]
    known = {name for row in rows if isinstance(row.peers, dict) for name in row.peers}
    if unknown := set(args.peers or ()) - known:
        parser.error(f"no peer '{min(unknown)}' in these rows; choose from {sorted(known)}")
    return args, rows


def measure_row(lab: Lab, row: Row, args: argparse.Namespace) -> Result:
    """Peers take turns, so that a drift in the machine's speed falls on all alike."""
    samples: dict[str, list[Sample]] = {}
    errors: dict[str, str] = {}
    names = ["all"] if callable(row.peers) else [
        name for name in row.peers if not args.peers or name in args.peers]
    for _ in range(1 if row.once else args.runs):
        for name in [name for name in names if name not in errors]:
            try:
                taken = row.peers(lab) if callable(row.peers) else {name: row.peers[name](lab)}
            except Failure as failure:
                errors[name] = str(failure)
                samples.pop(name, None)
                continue
            for peer, sample in taken.items():
                samples.setdefault(peer, []).append(sample)
    return summarise(row, samples, errors)


def stop(number: int, _: object) -> None:
    """Unwinds through the clean-up, which a second signal must not cut short."""
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    sys.exit(128 + number)


def measure_rows(rows: list[Row], args: argparse.Namespace) -> Result:
    results = []
    with Lab(args.seconds, args.cpus, args.bench_options) as lab:
        for index, row in enumerate(rows, 1):
            print(f"[{index}/{len(rows)}] {row.title}", file=sys.stderr)
            results.append(measure_row(lab, row, args))
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {"command": shlex.join(["tools/bench/run", *sys.argv[1:]]),
            "cpu": model[1] if model else platform.machine(), "cpu_count": CPU_COUNT,
            "kernel": platform.release(), "runs": args.runs, "seconds": args.seconds,
            "rows": results, "line_rate": list(line_rate(results))}


def main() -> int:
    args, rows = parse_arguments()
    if args.list:
        print("\n".join(f"{row.name:18} {row.title}" for row in rows))
        return 0
    if os.geteuid():
        sys.exit("the benchmark makes network namespaces; run it as root")
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    os.environ["BUILD"] = str(BUILD)
    for each in STOP_SIGNALS:
        signal.signal(each, stop)

    results = measure_rows(rows, args)
    print(report.text(results), end="")
    files = {"json": json.dumps(results, indent=1) + "\n", "md": report.markdown(results),
             "summary.md": report.summary(results)}
    if args.sweep:
        files["svg"] = plot.svg(results)
    for suffix, content in files.items():
        Path(f"{args.output}.{suffix}").write_text(content)
    print(f"\nWritten to {args.output}.{{{','.join(files)}}}")
    return int(any(row["errors"] for row in results["rows"]))
