"""Draws the results of bench/disorder as SVG: error against latency, a panel for each disorder."""

import math
from dataclasses import dataclass

PANEL_WIDTH, HEIGHT = 440, 380
LEFT, RIGHT, TOP, BOTTOM = 64, 24, 48, 88  # margins of a panel's plot
INK, FAINT, GRID = "#222", "#666", "#e4e4e4"

# Shapes as well as colours tell the series apart. Each is a path around its point.
STYLES = {
    "fixed slack": ("#0072b2", "m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0"),
    "adaptive slack": ("#d55e00", "m0-5.5l5 9h-10z"),
    "punctuation": ("#009e73", "m0-8l8 8l-8 8l-8-8z"),
}


@dataclass
class Point:
    clause: str
    latency_s: float
    error_percent: float


@dataclass
class Panel:
    title: str
    series: dict[str, list[Point]]


def ticks_up_to(most: float) -> range:
    step = next(step for step in (1, 2, 5, 10, 20, 50) if most <= 6 * step)
    return range(0, max(math.ceil(most / step - 0.01), 1) * step + 1, step)


def text(x: float, y: float, words: object, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{words}</text>'


def marker(name: str, x: float, y: float) -> str:
    color, shape = STYLES[name]
    return f'<path d="M{x:.1f} {y:.1f}{shape}" fill="{color}" stroke="#fff" stroke-width="0.7"/>'


def draw_panel(panel: Panel, left: float) -> list[str]:
    points = [point for series in panel.series.values() for point in series]
    across = ticks_up_to(max(point.latency_s for point in points))
    up = ticks_up_to(max(point.error_percent for point in points))
    width, floor = PANEL_WIDTH - LEFT - RIGHT, HEIGHT - BOTTOM
    faint, middle = f' fill="{FAINT}"', left + width / 2

    def x_of(latency_s: float) -> float:
        return left + width * latency_s / across[-1]

    def y_of(error_percent: float) -> float:
        return floor - (floor - TOP) * error_percent / up[-1]

    parts = [text(middle, TOP - 22, panel.title, more=' font-size="15" font-weight="bold"')]
    for tick in up:
        color = GRID if tick else FAINT
        parts.append(f'<path d="M{left} {y_of(tick):.1f}h{width}" stroke="{color}"/>')
        parts.append(text(left - 10, y_of(tick) + 4, tick, "end", faint))
    parts += [text(x_of(tick), floor + 22, tick, more=faint) for tick in across]
    parts.append(text(middle, floor + 42, "mean latency, in seconds of the stream"))
    turned = f' transform="translate({left - 42} {(TOP + floor) / 2}) rotate(-90)"'
    parts.append(text(0, 0, "mean error, %", more=turned))
    for name, series in panel.series.items():
        places = [(x_of(point.latency_s), y_of(point.error_percent)) for point in series]
        line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        parts.append(f'<polyline points="{line}" fill="none" stroke="{STYLES[name][0]}"/>')
        parts += [marker(name, x, y) for x, y in places]
    return parts


def draw(panels: list[Panel]) -> str:
    width = PANEL_WIDTH * len(panels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{HEIGHT}" '
        f'viewBox="0 0 {width} {HEIGHT}" font-family="sans-serif" font-size="13" fill="{INK}">',
        "<title>Error against latency, for fixed slack, adaptive slack and punctuation</title>",
        f'<rect width="{width}" height="{HEIGHT}" fill="#fff"/>',
    ]
    for index, panel in enumerate(panels):
        parts += draw_panel(panel, index * PANEL_WIDTH + LEFT)
    for index, name in enumerate(STYLES):
        x = width / 2 + (index - len(STYLES) / 2) * 150 + 30
        parts += [marker(name, x, HEIGHT - 18), text(x + 14, HEIGHT - 14, name, "start")]
    return "\n".join([*parts, "</svg>\n"])
