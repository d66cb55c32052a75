"""Run stretches on this machine."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import Skipped
from earsight.extract.cores import share_out
from earsight.extract.stretch import Stretch, run_stretch

_SECONDS_WORTH_A_PROCESS = 60


def run_locally(
    stretches: Sequence[Stretch], cache: Path, advance: Callable[[float], None]
) -> list[list[Skipped]]:
    """Run a stretch per core. Long ones go first, so that the cores finish together."""
    order = sorted(range(len(stretches)), key=lambda index: -stretches[index].seconds)
    outcomes = share_out(
        [
            (str(stretch.recording.path), partial(run_stretch, stretch, cache))
            for stretch in (stretches[index] for index in order)
        ],
        lambda: advance(BLOCK_SECONDS),
        worth_processes=sum(stretch.seconds for stretch in stretches) // _SECONDS_WORTH_A_PROCESS,
    )
    return [outcome for _, outcome in sorted(zip(order, outcomes, strict=True))]
