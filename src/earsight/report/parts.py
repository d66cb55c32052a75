"""What a page is made of. All text is plain: the page escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from earsight.base.arrays import Pixels
from earsight.base.summary import TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Tone = Literal["plain", "good", "doubtful", "bad"]
Part: TypeAlias = (
    "str | TextTable | Figure | Note | Image | AudioPlayer | ScoreStrip | SceneStrip | Panels | Row"
    " | Folded"
)


@dataclass(frozen=True, eq=False)
class Section:
    """A heading and what stands under it. A string is a paragraph."""

    heading: str
    parts: Sequence[Part]


@dataclass(frozen=True)
class Note:
    """Small print, such as a caption."""

    text: str


@dataclass(frozen=True, eq=False)
class Image:
    """A picture, as RGB `[height, width, 3]`."""

    pixels: Pixels
    description: str


@dataclass(frozen=True, eq=False)
class AudioPlayer:
    """A player for an MP3 file's bytes."""

    mp3: bytes


@dataclass(frozen=True, eq=False)
class ScoreStrip:
    """A spectrogram over named rows of values in [0, 1], with one span marked.

    Each row has one value per window, with NaN for unknown.
    """

    spectrogram: Pixels | None
    windows: Sequence[tuple[float, float]]
    rows: Sequence[tuple[str, Sequence[float]]]
    marked: int | None = None


@dataclass(frozen=True, eq=False)
class SceneStrip:
    """A recording's scenes along its length, and pictures of them."""

    title: str
    rows: Sequence[tuple[str, str, Sequence[Sequence[float]]]]
    """A scene, its colour, and each span's start and length, as shares of the recording."""
    ticks: Sequence[str]
    """Evenly spaced, from the start to the end."""
    stills: Sequence[tuple[str, str, str, Pixels | None]]
    """A scene, its colour, when it was, and any frame."""


@dataclass(frozen=True, eq=False)
class Panel:
    """A box with a title, and a few words beside it in the colour of `tone`."""

    title: str
    parts: Sequence[Part]
    badge: str = ""
    tone: Tone = "plain"


@dataclass(frozen=True, eq=False)
class Panels:
    """Boxes side by side."""

    cards: Sequence[Panel]


@dataclass(frozen=True, eq=False)
class Row:
    """Parts side by side, which stack on a narrow screen."""

    parts: Sequence[Part]


@dataclass(frozen=True, eq=False)
class Folded:
    """Parts that stay hidden until their title is clicked."""

    title: str
    parts: Sequence[Part]
