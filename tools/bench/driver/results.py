# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""From samples to medians, verdicts and line-rate arithmetic, as plain data."""
from statistics import median
from typing import Any, Iterator, Optional

from .measure import Sample
from .rows import Row, Target

Result = dict[str, Any]

MORE_IS_BETTER = ("rate", "bandwidth", "reads_per_s", "connections_per_s")
LINK_GBITS = (10, 25, 100)
# RoCE v2 over IPv4, then the frame check sequence, preamble and gap.
WIRE_OVERHEAD = 66 + 4 + 8 + 12


def summarise_peer(samples: list[Sample], metric: str) -> Result:
    values = [sample[metric] for sample in samples]
    return {"median": {name: median(sample[name] for sample in samples) for name in samples[0]},
            "min": min(values), "max": max(values), "samples": samples}


def ratio_spread(subject: Result, other: Result, metric: str) -> Optional[list[float]]:
    """The least and the greatest ratio of two samples that were taken in the same turn."""
    ratios = [ours[metric] / theirs[metric]
              for ours, theirs in zip(subject["samples"], other["samples"]) if theirs[metric] > 0]
    return [min(ratios), max(ratios)] if len(ratios) > 1 else None


def judge(target: Target, row: Row, peers: Result) -> Optional[Result]:
    """None unless all that the target names was measured."""
    if not {target.subject, *target.others} <= peers.keys():
        return None
    metric = target.metric or row.metric
    value, versus, spread = peers[target.subject]["median"][metric], None, None
    if target.others:
        best = max if metric in MORE_IS_BETTER else min
        base, versus = best((peers[name]["median"][metric], name) for name in target.others)
        if base <= 0:
            return None
        value /= base
        spread = ratio_spread(peers[target.subject], peers[versus], metric)
    met = None
    if target.at_least is not None:
        met = value >= target.at_least
    elif target.at_most is not None:
        met = value <= target.at_most
    return {"subject": target.subject, "versus": versus, "metric": metric, "value": value,
            "at_least": target.at_least, "at_most": target.at_most, "met": met,
            "spread": spread}


def summarise(row: Row, samples: dict[str, list[Sample]], errors: dict[str, str]) -> Result:
    peers = {name: summarise_peer(taken, row.metric) for name, taken in samples.items()}
    verdicts = (judge(target, row, peers) for target in row.targets)
    rivals = [name for name in row.rivals if name in peers]
    path, size = row.point or (None, None)
    return {"name": row.name, "title": row.title, "metric": row.metric, "path": path, "size": size,
            "peers": peers, "targets": list(filter(None, verdicts)), "errors": errors,
            "strongest": judge(Target(rivals), row, peers) if rivals else None}


def line_rate(rows: list[Result]) -> Iterator[Result]:
    """Cores that would fill a link, if each carried what the sender alone does."""
    for row in rows:
        if row["path"] == "sender" and "xroce" in row["peers"]:
            rate = row["peers"]["xroce"]["median"]["rate"]
            gbits = rate * (row["size"] + WIRE_OVERHEAD) * 8 / 1e9
            yield {"size": row["size"], "rate": rate, "wire_gbits": gbits,
                   "cores": {str(link): link / gbits for link in LINK_GBITS}}
