# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Message rate by size as SVG, with a panel for each path and both axes logarithmic."""
from math import ceil, floor, log10
from typing import Iterator

from .results import Result

WIDTH, HEIGHT = 300, 260
LEFT, TOP, RIGHT, BOTTOM = 60, 40, 110, 50
PANEL = LEFT + WIDTH + RIGHT
TITLES = {"sender": "the sender alone"}
COLOURS = ("#d55e00", "#0072b2", "#56b4e9", "#cc79a7", "#009e73", "#777777", "#e69f00")


def label(x: float, y: float, words: object, anchor: str = "middle", colour: str = "black") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{words}</text>'


def panel(path: str, rows: list[Result], colours: dict[str, str]) -> Iterator[str]:
    curves: dict[str, list[tuple[int, float]]] = {}
    for row in rows:
        for name, peer in row["peers"].items():
            curves.setdefault(name, []).append((row["size"], peer["median"]["rate"]))
    rates = [log10(rate) for curve in curves.values() for _, rate in curve]
    low = floor(min(rates))
    high = max(ceil(max(rates)), low + 1)
    sizes = [row["size"] for row in rows]

    def x(size: int) -> float:
        return WIDTH * log10(size / min(sizes)) / (log10(max(sizes) / min(sizes)) or 1)

    def y(rate: float) -> float:
        return HEIGHT * (high - log10(rate)) / (high - low)

    yield label(WIDTH / 2, -16, f"{TITLES.get(path, path)}: millions of messages a second")
    yield label(WIDTH / 2, HEIGHT + 40, "payload, bytes")
    for rate in [step * 10**power for power in range(low, high) for step in (1, 2, 5)] + [10**high]:
        yield f'<path d="M0 {y(rate):.0f}h{WIDTH}" stroke="#ddd"/>'
        yield label(-8, y(rate) + 4, f"{rate / 1e6:g}", "end")
    for size in sizes:
        yield label(x(size), HEIGHT + 20, size)
    for index, (name, curve) in enumerate(curves.items()):
        points = " ".join(f"{x(size):.1f},{y(rate):.1f}" for size, rate in curve)
        yield f'<polyline points="{points}" fill="none" stroke="{colours[name]}" stroke-width="2"/>'
        yield label(WIDTH + 14, 12 + 18 * index, name, "start", colours[name])


def svg(report: Result) -> str:
    paths: dict[str, list[Result]] = {}
    colours: dict[str, str] = {}
    for row in report["rows"]:
        if row["path"] and row["peers"]:
            paths.setdefault(row["path"], []).append(row)
            for name in row["peers"]:
                colours.setdefault(name, COLOURS[len(colours) % len(COLOURS)])
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{PANEL * len(paths)}" '
             f'height="{TOP + HEIGHT + BOTTOM}" font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>']
    for index, (path, rows) in enumerate(paths.items()):
        lines += [f'<g transform="translate({index * PANEL + LEFT} {TOP})">',
                  *panel(path, rows, colours), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
