"""Leave out the doubtful pass-bys that are far quieter than the sure ones before them.

The counter hears eight seconds, in which a swell of distant traffic and a vehicle on a busy street
are alike. The vehicles before them tell them apart. A sure pass-by is never left out.
"""

from collections import defaultdict, deque
from statistics import median_low

import numpy as np

from earsight.base.arrays import Floats

DOUBTFUL = 0.95
"""What a graph's `passes` gives for a doubtful pass-by, in place of 1."""
_FAINT_DECIBELS = 10
"""About three times as far away."""
_REMEMBERED = 5


class NearRoad:
    """Settles the pass-bys of one recording, given in order in pieces of any size."""

    def __init__(self) -> None:
        self._sure = defaultdict[int, deque[float]](lambda: deque(maxlen=_REMEMBERED))

    def settle(self, passes: Floats, level: Floats) -> Floats:
        """Make a graph's `[window, class]` pass-bys whole, given each window's decibels."""
        whole = np.ceil(passes)
        for row, column in np.argwhere((passes > 0) & np.isfinite(level)[:, None]).tolist():
            sure = self._sure[column]
            # A window of several seconds holds the sum of its pass-bys, of which some may be sure.
            if passes[row, column] - DOUBTFUL * whole[row, column] > (1 - DOUBTFUL) / 2:
                sure.append(level[row])
            elif sure and level[row] < median_low(sure) - _FAINT_DECIBELS:
                whole[row, column] = 0
        return np.asarray(whole)
