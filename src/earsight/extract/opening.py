"""Open many files on every core. One that cannot be opened stops nothing."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from earsight.base.errors import EarsightError, Skipped
from earsight.base.progress import progress
from earsight.extract.cores import share_out
from earsight.extract.helper import T, Tick
from earsight.runtime.workspace import core_count

Opener = Callable[[Path, Path | None], T]
"""A module's function, or a partial of one, that takes a recording and its separate sound file."""

_FILES_PER_JOB = 32


def open_each(
    files: Mapping[Path, Path | None], opener: Opener[T]
) -> tuple[list[T], list[Skipped]]:
    """Give what `opener` makes of each file, in order, and the files that it refused."""
    pairs = list(files.items())
    size = max(1, min(_FILES_PER_JOB, len(pairs) // (4 * core_count())))
    groups = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    with progress("Opening recordings", len(pairs)) as advance:
        outcomes = share_out(
            [
                (f"{group[0][0]} or a file after it", partial(_open_group, opener, group))
                for group in groups
            ],
            lambda: advance(1),
            worth_processes=len(pairs) // _FILES_PER_JOB,
        )
    found = [one for outcome in outcomes for one in outcome]
    opened = [one for one in found if not isinstance(one, Skipped)]
    return opened, [one for one in found if isinstance(one, Skipped)]


def _open_group(
    opener: Opener[T], files: Sequence[tuple[Path, Path | None]], on_file: Tick
) -> list[T | Skipped]:
    found: list[T | Skipped] = []
    for path, sound_file in files:
        try:
            found.append(opener(path, sound_file))
        except EarsightError as error:
            found.append(Skipped.because(path, error))
        except OSError as error:
            found.append(Skipped(path, f"cannot be read: {error.strerror}"))
        on_file()
    return found
