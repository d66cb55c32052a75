"""Which stretches to watch: a random share, and those whose sound promises to teach most."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle

import numpy as np
import torch

from earsight.base.arrays import Bools, Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.digests import digest_of
from earsight.base.periods import HOUR
from earsight.extract.chunks import STRETCH_SECONDS, Chunk
from earsight.sounds.probe import Listened
from earsight.tables.scores import DECISION_POINT

NEW, UNUSUAL, RARE, DOUBT = "new site or hour", "unusual sound", "likely rare class", "doubt"
_GOLDEN = (5**0.5 - 1) / 2
_HOURS_ALIKE = 4
_RARE_SHARE = 0.05
"""A class is rare while it holds less than this of its labelled seconds."""
_BLOCKS_AT_ONCE = 100


def random_order(stretches: Sequence[Chunk], seed: int) -> Ints:
    """Shuffle stretches, so that any number of the first is a random share.

    A stretch's place depends only on the seed, its recording's bytes and its time, so other
    recordings never change which of a recording's stretches come first. Steps of the golden ratio
    spread those over the recording, in time with no hour or day.
    """
    start = {
        name: int(digest_of("watch", seed, name)[:12], 16) / 16**12
        for name in {stretch.source.fingerprint for stretch in stretches}
    }
    draws = [
        (start[stretch.source.fingerprint] + _GOLDEN * stretch.start_seconds / STRETCH_SECONDS) % 1
        for stretch in stretches
    ]
    return np.argsort(draws, kind="stable")


class Picker:
    """Picks stretches for each reason in turn. `site` has a number for each stretch."""

    def __init__(self, listened: Listened, site: Ints) -> None:
        self._site, self._first = site, listened.first_second
        hours = [_hour(stretch) // _HOURS_ALIKE for stretch in listened.stretches]
        self._period = np.unique(site * 24 + hours, return_inverse=True)[1]
        blocks = torch.from_numpy(listened.values).unflatten(0, (-1, BLOCK_SECONDS))
        parts = (part.float() for part in blocks.split(10_000))
        self._blocks = torch.cat([torch.cat([p.mean(dim=1), p.std(dim=1)], dim=1) for p in parts])
        self._block_stretch = listened.stretch_index[::BLOCK_SECONDS]
        audible = listened.audible.reshape(-1, BLOCK_SECONDS).mean(axis=1) > 0.5
        self._distance = np.where(audible, np.inf, 0)
        """From each block to the nearest in a stretch that is `_compared`."""
        self._compared = np.zeros(len(site), bool)
        self._turns: Counter[str] = Counter()
        self._picked_at: dict[object, Ints] = {}

    def picks(
        self, watched: Bools, free: Bools, labels: Floats, scores: Floats
    ) -> Iterator[tuple[int, str]]:
        """Yield `free` stretches and why, given `[second, class]` labels and probe scores."""
        watched, free = watched.copy(), free.copy()
        positives = (labels >= DECISION_POINT).sum(axis=0)
        rare = (positives > 0) & (positives < _RARE_SHARE * np.isfinite(labels).sum(axis=0))
        busy = np.add.reduceat(scores.max(axis=1), self._first) / (STRETCH_SECONDS + 1)
        doubt = np.add.reduceat((scores * (1 - scores)).sum(axis=1), self._first)
        # Squares let a few sure seconds outweigh a faint score throughout.
        likely = np.add.reduceat(scores**2, self._first)
        rare_turns = cycle(
            np.flatnonzero(rare)[np.argsort(positives[rare], kind="stable")].tolist()
        )
        merits: dict[str, Callable[[], tuple[object, Floats]]] = {
            RARE: lambda: (column := next(rare_turns), likely[:, column]),
            NEW: lambda: (NEW, self._newness(watched) * (1 + busy)),
            UNUSUAL: lambda: (UNUSUAL, self._strangeness(watched)),
            DOUBT: lambda: (DOUBT, doubt),
        }
        if not rare.any():
            del merits[RARE]
        while merits:
            reason = min(merits, key=self._turns.__getitem__)
            purpose, merit = merits[reason]()
            # One site, with a sound of its own, must not take every turn.
            earlier = self._picked_at.setdefault(purpose, np.zeros(self._site.max() + 1, int))
            merit = free * merit / (1 + earlier[self._site])
            if merit[at := int(merit.argmax())] <= 0:
                del merits[reason]
                continue
            watched[at], free[at] = True, False
            earlier[self._site[at]] += 1
            self._turns[reason] += 1
            yield at, reason

    def _newness(self, watched: Bools) -> Floats:
        """Give 2 at a site that is not watched, else 1 at a time of day that is not, else 0."""
        new = [np.bincount(one, watched)[one] == 0 for one in (self._site, self._period)]
        return np.asarray(np.sum(new, axis=0), float)

    def _strangeness(self, watched: Bools) -> Floats:
        """Give how far each stretch's strangest block lies from every watched one."""
        new = self._blocks[np.flatnonzero((watched & ~self._compared)[self._block_stretch])]
        for part in new.split(_BLOCKS_AT_ONCE) if len(new) else ():
            nearest = torch.cdist(self._blocks, part).amin(dim=1).numpy()
            self._distance = np.minimum(self._distance, nearest)
        self._compared |= watched
        return np.maximum.reduceat(self._distance, self._first // BLOCK_SECONDS)


def _hour(stretch: Chunk) -> int:
    """Give the hour of the day by the camera's clock or, without one, of the recording."""
    began = stretch.source.recording.recorded_at
    seconds = began.hour * HOUR + began.minute * 60 if began else 0
    return (seconds + stretch.start_seconds) // HOUR % 24
