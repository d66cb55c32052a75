"""Figures for a page. Colours read on both light and dark, and black follows the theme."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from earsight.base.arrays import Floats, Ints
from earsight.base.errors import printable
from earsight.metrics.scenes import Reliability
from earsight.metrics.tagging import Curve

COLOURS = ("#2f86dc", "#e8832a", "#2fa46b", "#c765b4", "#c2a800", "#d9534f", "#22aab5", "#8b78e0")
GREY = "#8a919b"
_FONT_POINTS = 8.5
_CURVE_POINTS = 200
_COUNTED_CLASSES = 16
_NAMED_CLASSES = 60


def colour(index: int) -> str:
    """Give a series its colour."""
    return COLOURS[index % len(COLOURS)]


def short(name: str, length: int = 28) -> str:
    """Cut a user's name down to what fits beside an axis."""
    name = printable(name)
    return name if len(name) <= length else f"{name[: length - 1]}…"


def panels(
    count: int, width_inches: float, height_inches: float, *, across: int = 4
) -> tuple[Figure, list[Axes]]:
    """Start a figure of `count` plain axes of this size, at most `across` in a row."""
    columns = max(1, min(count, across))
    rows = max(1, -(-count // columns))
    figure = Figure((width_inches * columns, height_inches * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
    for one in axes:
        one.spines[["top", "right"]].set_visible(False)
        one.spines[["bottom", "left"]].set_color(GREY)
        one.tick_params(color=GREY, labelsize=_FONT_POINTS)
        one.xaxis.label.set_fontsize(_FONT_POINTS)
        one.yaxis.label.set_fontsize(_FONT_POINTS)
    return figure, axes


def add_legend(figure: Figure, series: Mapping[str, Artist]) -> None:
    """Name the series, above the axes."""
    figure.legend(
        list(series.values()),
        [short(name, 40) for name in series],
        loc="outside upper left",
        ncols=min(len(series), 4),
        frameon=False,
        fontsize=_FONT_POINTS,
    )


def confusion_figure(classes: Sequence[str], counts: Ints) -> Figure:
    """Draw `[true class, decided class]` counts, shaded by their share of the true class."""
    size = len(classes)
    side = min(2.2 + 0.34 * size, 10)
    figure, (axes,) = panels(1, side + 0.3, side)
    shade = np.empty((size, size, 4))
    shade[..., :3] = to_rgb(colour(0))
    shade[..., 3] = 0.85 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shade, interpolation="nearest")
    if size <= _COUNTED_CLASSES:
        for true, decided in np.argwhere(counts).tolist():
            count = str(counts[true, decided])
            axes.text(decided, true, count, ha="center", va="center", fontsize=7, in_layout=False)
    if size <= _NAMED_CLASSES:
        names = [short(name) for name in classes]
        axes.set_xticks(range(size), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(size), names)
    axes.set(xlabel="decided", ylabel="true")
    return figure


def reliability_figure(reliability: Reliability) -> Figure:
    """Draw accuracy against confidence. A dot's area is its bin's share of the rows."""
    figure, (axes,) = panels(1, 3.8, 3.6)
    used = reliability.count > 0
    confidence, accuracy = reliability.confidence[used], reliability.accuracy[used]
    share = reliability.count[used] / max(1, reliability.count.sum())
    (ideal,) = axes.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    (line,) = axes.plot(confidence, accuracy, color=colour(0))
    axes.scatter(confidence, accuracy, s=8 + 300 * share, color=colour(0), clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence", ylabel="accuracy")
    add_legend(figure, {"measured": line, "perfectly calibrated": ideal})
    return figure


def bars_figure(
    groups: Sequence[str], series: Mapping[str, Sequence[float] | Floats], *, axis: str
) -> Figure:
    """Draw level bars: for each group, one per series. NaN draws nothing."""
    height = 1.0 + len(groups) * (0.1 + 0.16 * len(series))
    figure, (axes,) = panels(1, 7, height)
    thickness, handles = 0.8 / max(1, len(series)), {}
    for index, (name, values) in enumerate(series.items()):
        middle = np.arange(len(groups)) - 0.4 + thickness * (index + 0.5)
        bars = axes.barh(middle, np.nan_to_num(values), 0.9 * thickness, color=colour(index))
        decimals = 2 if np.asarray(values).dtype.kind == "f" else 0
        texts = ["" if np.isnan(one) else f"{one:,.{decimals * (one < 10)}f}" for one in values]
        axes.bar_label(bars, texts, padding=3, fontsize=7.5)
        handles[name] = Line2D([], [], color=colour(index), linewidth=6)
    axes.set_yticks(range(len(groups)), [short(name) for name in groups])
    axes.set(xlabel=axis, ylim=(len(groups) - 0.5, -0.5))
    axes.margins(x=0.1)
    if len(series) > 1:
        add_legend(figure, handles)
    return figure


def curve_figure(title: str, series: str, curve: Curve, always_yes: float) -> Figure:
    """Draw a precision-recall curve, over the precision of always saying yes."""
    figure, (axes,) = panels(1, 3.4, 3)
    kept = np.unique(np.linspace(0, len(curve.recall) - 1, _CURVE_POINTS).round().astype(int))
    recall, precision = curve.recall[kept], curve.precision[kept]
    (line,) = axes.step([0, *recall], [precision[0], *precision], color=colour(0))
    level = axes.axhline(always_yes, color=GREY, linestyle="--", linewidth=1)
    axes.set_title(short(title), fontsize=10)
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xticks=(0, 0.5, 1), yticks=(0, 0.5, 1))
    axes.set(xlabel="recall", ylabel="precision")
    add_legend(figure, {series: line, "always yes": level})
    return figure


def learning_figure(hours: Sequence[float], curves: Mapping[str, Sequence[float]]) -> Figure:
    """Draw each class's AP against the hours watched."""
    figure, (axes,) = panels(1, 5.5, 3)
    lines: dict[str, Artist] = {}
    for index, (name, values) in enumerate(curves.items()):
        (lines[name],) = axes.plot(hours, values, "o-", color=colour(index), markersize=4)
    axes.set(xlim=(0, None), ylim=(0, 1.02), xlabel="hours watched", ylabel="held-out AP")
    add_legend(figure, lines)
    return figure
