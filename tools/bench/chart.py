"""A bar chart of eddyc's speed-ups over one peer, as SVG."""

import math
from collections.abc import Sequence
from html import escape

from bench.measure import Eddyc
from bench.report import Results

LEFT, TOP, PLOT_WIDTH, BAR_HEIGHT, GAP = 130, 50, 520, 11, 8
COLOURS = ("#2b6cb0", "#dd8a1f", "#3a8f5b", "#8a4fa3")


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def to_svg(results: Results, peer: str, thread_counts: Sequence[int]) -> str:
    """Bars start at 1x, on a logarithmic axis. Models on which an engine failed are left out."""
    ratios = {
        model: [row[Eddyc.name].speed_up_over(row[peer], threads) for threads in thread_counts]
        for model, row in results.items()
        if not (row[Eddyc.name].failure or row[peer].failure)
    }
    logs = [0.0, 1.0, *(math.log10(ratio) for row in ratios.values() for ratio in row)]
    lowest, highest = math.floor(min(logs)), math.ceil(max(logs))

    def x_of(ratio: float) -> float:
        return LEFT + PLOT_WIDTH * (math.log10(ratio) - lowest) / (highest - lowest)

    row_height = BAR_HEIGHT * len(thread_counts) + GAP
    bottom = TOP + row_height * len(ratios)
    parts = [text(LEFT, 18, f"eddyc's speed-up over {peer}", 'font-size="14" font-weight="bold"')]
    for tick in (10.0**power for power in range(lowest, highest + 1)):
        parts.append(f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="#ccc"/>')
        parts.append(text(x_of(tick), bottom + 14, f"{tick:,g}x", 'text-anchor="middle"'))
    for number, model in enumerate(ratios):
        middle = TOP + row_height * (number + 0.5)
        parts.append(text(LEFT - 8, middle, model, 'text-anchor="end"'))
    for series, threads in enumerate(thread_counts):
        fill = f'fill="{COLOURS[series % len(COLOURS)]}"'
        parts.append(text(LEFT + 80 * series, 38, f"{threads} thread{'s' * (threads > 1)}", fill))
        for number, row in enumerate(ratios.values()):
            y = TOP + row_height * number + BAR_HEIGHT * series
            left, right = sorted((x_of(1), x_of(row[series])))
            size = f'width="{right - left:.1f}" height="{BAR_HEIGHT - 1}"'
            parts.append(f'<rect x="{left:.1f}" y="{y}" {size} {fill}/>')
            parts.append(text(right + 4, y + 9, f"{row[series]:,.2f}x", 'font-size="10"'))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + PLOT_WIDTH + 60}" '
        f'height="{bottom + 24}" font-family="sans-serif" font-size="12">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
