"""How far a count of events may be from the truth, from counts on held-out recordings."""

import math

import numpy as np
from pydantic import BaseModel, Field

from earsight.base.arrays import Array, Floats, Ints
from earsight.metrics.intervals import MIN_SITES, bootstrap_interval, expanded_level

_Z = 1.96
_LEAST_EVENTS = 10


class CountError(BaseModel):
    """A count's bias, which more hours do not shrink, and its scatter, which they do."""

    ratio: tuple[float, float]
    """The 95 % interval of true events per counted event, at a new site."""
    variance_per_event: float = Field(ge=0)
    variance_per_second: float = Field(ge=0)
    """What is left where nothing was counted: events that were missed."""
    against: str
    """What stood for the truth, such as `pass-bys in the video`."""

    @property
    def is_wide(self) -> bool:
        """Whether the bias may be over a quarter."""
        return self.ratio[0] < 0.75 or self.ratio[1] > 1.25

    def interval(self, count: int, seconds: float) -> tuple[int, int]:
        """Give the 95 % interval of the true count, which always holds `count` itself."""
        spread = _Z * math.sqrt(
            self.variance_per_event * count + self.variance_per_second * seconds
        )
        low, high = self.ratio[0] * count - spread, self.ratio[1] * count + spread
        return max(0, min(count, math.floor(low))), max(count, math.ceil(high))


def measure_count_error(
    reference: Floats, counted: Floats, seconds: Floats, sites: Array, against: str
) -> CountError | None:
    """Fit the error to held-out spans, given each one's true and counted events, length and site.

    Give None if there are too few sites or events to say.
    """
    if min(reference.sum(), counted.sum()) < _LEAST_EVENTS:
        return None
    site = np.unique(sites, return_inverse=True)[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = bootstrap_interval(
            lambda at: reference[at].sum() / counted[at].sum(),
            site,
            level=expanded_level(max(site.max() + 1, MIN_SITES)),
        )
    if not np.isfinite([mean.low, mean.high]).all():
        return None
    ratio = reference.sum() / counted.sum()
    errors, none = reference - ratio * counted, counted == 0
    between = _Z * _site_deviation(errors, counted, site)
    # One error is added to each side: a short test with none does not show that there are none.
    return CountError(
        ratio=(
            max(0, ratio - math.hypot(ratio - mean.low, between)),
            ratio + math.hypot(mean.high - ratio, between),
        ),
        variance_per_event=((errors[~none] ** 2).sum() + 1) / counted.sum(),
        variance_per_second=((errors[none] ** 2).sum() + 1) / seconds.sum(),
        against=against,
    )


def _site_deviation(errors: Floats, counted: Floats, site: Ints) -> float:
    """Give the standard deviation of sites' own ratios, by the method of moments.

    Scatter within a site is taken out, as far as sites with several spans show it.
    """
    spans, error, count = (np.bincount(site, one) for one in (None, errors, counted))
    own = np.where(count > 0, error / np.maximum(count, 1), 0)
    within = np.bincount(site, (errors - own[site] * counted) ** 2)
    several = (spans > 1) & (count > 0)
    per_event = within[several].sum() / max((count * (1 - 1 / spans))[several].sum(), 1)
    excess = (error[count > 0] ** 2).sum() - per_event * count.sum()
    return math.sqrt(max(excess, 0) / (count**2).sum())
