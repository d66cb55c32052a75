"""Lay windows of several frames side by side, so that one detector input serves them all."""

from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from earsight.base.arrays import Array, Ints, Pixels

_LEAST_SCALE = 0.9
"""Windows are shrunk by up to this to save an input. Below it, small vehicles are lost."""
_MOST_TILES = 4
"""A set-prediction detector has a fixed number of boxes to share between the tiles."""


@dataclass(frozen=True, eq=False)
class Tile:
    """A window of a frame, and its place in a mosaic. Both are `xyxy` in pixels."""

    frame: int
    window: Ints
    place: Ints


Rows = list[list[int]]
"""A mosaic's frames, row by row."""


def lay_out(windows: Ints, size: Ints) -> list[list[Tile]]:
    """Fill as few mosaics as will hold each frame's window, leaving out those that are empty.

    Windows grow until they meet. A detector would take a tile with a blank border for a screen.

    Args:
        size: The width and height of a frame, and of a mosaic.
    """
    sides = windows[:, 2:] - windows[:, :2]
    frames = [int(at) for at in np.argsort(-sides[:, 1], kind="stable") if sides[at].all()]

    mosaics = next(found for n in count() if (found := _spread(frames, n, sides, size)) is not None)
    return [_tiles(rows, windows, size) for rows in mosaics]


def around(xyxy: Array, sides: Array, size: Ints) -> Ints:
    """Give the window of these sides that is inside the frame, and nearest to a box's centre."""
    whole = np.minimum(sides, size).round().astype(int)
    corner = ((xyxy[:2] + xyxy[2:] - whole) / 2).clip(0, size - whole).astype(int)
    return np.append(corner, corner + whole)


def pixels_of(image: Pixels, xyxy: Ints) -> Pixels:
    """Give a view of a rectangle."""
    return image[xyxy[1] : xyxy[3], xyxy[0] : xyxy[2]]


def _spread(frames: list[int], over: int, sides: Ints, size: Ints) -> list[Rows] | None:
    """Put each frame, tallest first, where it has most room. Give None if some do not fit."""
    if len(frames) > over * _MOST_TILES:
        return None
    mosaics: list[Rows] = [[[frame]] for frame in frames[:over]]
    for frame in frames[over:]:
        options = [
            (at, [*rows[:row], [*own, frame], *rows[row + 1 :]])
            for at, rows in enumerate(mosaics)
            if sum(map(len, rows)) < _MOST_TILES
            for row, own in enumerate([*rows, []])
        ]
        at, rows = max(options, key=lambda option: _scale(option[1], sides, size))
        if _scale(rows, sides, size) < _LEAST_SCALE:
            return None
        mosaics[at] = rows
    return mosaics


def _scale(rows: Rows, sides: Ints, size: Ints) -> float:
    """Give the largest scale at which the windows fit."""
    width = max(sides[row, 0].sum() for row in rows)
    return float((size / (width, sum(sides[row[0], 1] for row in rows))).min())


def _tiles(rows: Rows, windows: Ints, size: Ints) -> list[Tile]:
    sides, tiles = windows[:, 2:] - windows[:, :2], []
    scale = min(_scale(rows, sides, size), 1)
    heights = sides[[row[0] for row in rows], 1]
    for row, (top, bottom) in zip(rows, _divided(size[1], heights), strict=True):
        for frame, (left, right) in zip(row, _divided(size[0], sides[row, 0]), strict=True):
            place = np.array([left, top, right, bottom])
            extent = place[2:] - place[:2]
            zoom = max(scale, *(extent / size))
            extent = np.maximum(extent / zoom, sides[frame])
            tiles.append(Tile(frame, around(windows[frame], extent, size), place))
    return tiles


def _divided(length: int, shares: Ints) -> list[tuple[int, int]]:
    return list(pairwise([0, *(length * np.cumsum(shares) // shares.sum())]))
