"""Recordings with their content fingerprints. Both are remembered while a file is untouched."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from earsight.base.atomic import replacing
from earsight.base.digests import bytes_digest, digest_of, file_digest, file_stamp, is_settled
from earsight.base.errors import EarsightError, Skipped
from earsight.base.progress import progress
from earsight.extract.cores import share_out
from earsight.extract.helper import Tick
from earsight.media.probe import probe
from earsight.media.recording import Recording
from earsight.runtime.workspace import core_count
from earsight.tables.scores import Windows

READER_VERSION = 1
"""Raise this when the same file would be decoded to other sound, frames or times."""

_FILES_PER_JOB = 32


@dataclass(frozen=True)
class Source:
    """A recording, and a digest of all its bytes and those of its separate sound file."""

    recording: Recording
    fingerprint: str


def windows_of(sources: Sequence[Source], window_seconds: float = 1) -> Windows:
    """Cover recordings with windows."""
    recordings = [source.recording for source in sources]
    durations = [recording.duration_seconds for recording in recordings]
    return Windows.tile([recording.path for recording in recordings], durations, window_seconds)


def identify(
    files: Mapping[Path, Path | None], cache_folder: Path, *, picture: bool = True
) -> tuple[list[Source], list[Skipped]]:
    """Probe and fingerprint recordings, each given with its separate sound file or None.

    Without `picture`, only their sound can be used, and they open several times as fast.
    """
    identify_each = partial(_identify_each, cache_folder, picture)
    pairs = list(files.items())
    size = max(1, min(_FILES_PER_JOB, len(pairs) // (4 * core_count())))
    groups = [pairs[start : start + size] for start in range(0, len(pairs), size)]
    with progress("Opening recordings", len(pairs)) as advance:
        outcomes = share_out(
            [
                (f"{group[0][0]} or a file after it", partial(identify_each, group))
                for group in groups
            ],
            lambda: advance(1),
            worth_processes=len(pairs) // _FILES_PER_JOB,
        )
    found = [one for outcome in outcomes for one in outcome]
    sources = [one for one in found if isinstance(one, Source)]
    return sources, [one for one in found if isinstance(one, Skipped)]


def _identify_each(
    cache_folder: Path, picture: bool, files: Sequence[tuple[Path, Path | None]], on_file: Tick
) -> list[Source | Skipped]:
    found: list[Source | Skipped] = []
    for path, sound_file in files:
        try:
            found.append(_identify(path, sound_file, cache_folder, picture))
        except EarsightError as error:
            found.append(Skipped.because(path, error))
        except OSError as error:
            found.append(Skipped(path, f"cannot be read: {error.strerror}"))
        on_file()
    return found


@cache
def _codec() -> TypeAdapter[Source]:
    return TypeAdapter(Source)


def _identify(path: Path, sound_file: Path | None, cache_folder: Path, picture: bool) -> Source:
    files = [path] if sound_file is None else [path, sound_file]
    stamps = [file_stamp(file) for file in files]
    name = digest_of(READER_VERSION, files, stamps)
    folder = cache_folder / "recordings" / name[:2]
    memo, other = (name, f"{name}.sound") if picture else (f"{name}.sound", name)
    if source := _recall(folder / memo):
        return source
    settled = all(map(is_settled, stamps))
    recording = probe(path, sound_file, picture=picture)
    if known := _recall(folder / other):
        source = Source(recording, known.fingerprint)
    else:
        source = Source(recording, digest_of([file_digest(file) for file in files]))
    if settled:
        with suppress(EarsightError, ValueError), replacing(folder / memo, durable=False) as draft:
            stored = _codec().dump_json(source)
            draft.write_bytes(f"{bytes_digest(stored)} ".encode() + stored)
    return source


def _recall(memo: Path) -> Source | None:
    with suppress(OSError, ValueError):
        digest, stored = memo.read_bytes().split(b" ", 1)
        if digest == bytes_digest(stored).encode():
            return _codec().validate_json(stored)
    return None
