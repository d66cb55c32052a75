"""Recordings with their content fingerprints. Both are remembered while a file is untouched."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from earsight.base.atomic import replacing
from earsight.base.digests import (
    Stamp,
    bytes_digest,
    digest_of,
    file_digest,
    file_stamp,
    is_settled,
)
from earsight.base.errors import EarsightError, Skipped
from earsight.extract.opening import open_each
from earsight.media.probe import probe
from earsight.media.recording import Recording
from earsight.tables.scores import Windows

READER_VERSION = 3
"""Raise this when the same file would be decoded to other sound, frames or times."""
_CHANGED = "changed while it was being read; run the command again once it is complete"


@dataclass(frozen=True)
class SourceFile:
    """A recording, and a digest of all its bytes and those of its separate sound file."""

    recording: Recording
    fingerprint: str
    files: tuple[Path, ...] = ()
    stamps: tuple[Stamp, ...] = field(default=(), compare=False)
    """The files' sizes and times when they were digested, if they were old enough to trust."""

    def confirmed(self) -> "SourceFile":
        """Give this with the stamps of now, digesting again if they differ. Raises if changed."""
        now = replace(self, stamps=_stamps(self.files))
        if now.stamps != self.stamps and _fingerprint(self.files) != self.fingerprint:
            raise EarsightError(_CHANGED)
        return now

    def check_untouched(self) -> None:
        """Raise if the files no longer have `stamps`."""
        if _stamps(self.files) != self.stamps:
            raise EarsightError(_CHANGED)


def windows_of(sources: Sequence[SourceFile], window_seconds: float = 1) -> Windows:
    """Cover recordings with windows."""
    recordings = [source.recording for source in sources]
    durations = [recording.duration_seconds for recording in recordings]
    return Windows.tile([recording.path for recording in recordings], durations, window_seconds)


def identify(
    files: Mapping[Path, Path | None],
    cache_folder: Path,
    *,
    picture: bool = True,
    by_content: bool = True,
) -> tuple[list[SourceFile], list[Skipped]]:
    """Probe and fingerprint recordings, each given with its separate sound file or None.

    Without `picture`, only their sound can be used, and they open several times as fast.
    Without `by_content`, a file is known by its name and stamp, and so need not be read twice. That
    suits work that costs little more than reading.
    """
    return open_each(files, partial(_identify, cache_folder, picture, by_content))


@cache
def _codec() -> TypeAdapter[SourceFile]:
    return TypeAdapter(SourceFile)


def _identify(
    cache_folder: Path, picture: bool, by_content: bool, path: Path, sound_file: Path | None
) -> SourceFile:
    files = (path,) if sound_file is None else (path, sound_file)
    stamps = _stamps(files)
    name = digest_of(READER_VERSION, files, stamps)
    folder = cache_folder / "recordings" / name[:2]
    memo, other = (name, f"{name}.sound") if picture else (f"{name}.sound", name)
    if source := _recall(folder / memo):
        return source
    settled = all(map(is_settled, stamps))
    recording = probe(path, sound_file, picture=picture)
    if settled and not by_content:
        return SourceFile(recording, name, files, stamps)
    known = _recall(folder / other)
    source = SourceFile(
        recording, known.fingerprint if known else _fingerprint(files), files, stamps
    )
    source.check_untouched()
    if not settled:
        return replace(source, stamps=())
    with suppress(EarsightError, ValueError), replacing(folder / memo, durable=False) as draft:
        stored = _codec().dump_json(source)
        draft.write_bytes(f"{bytes_digest(stored)} ".encode() + stored)
    return source


def _stamps(files: Sequence[Path]) -> tuple[Stamp, ...]:
    try:
        return tuple(map(file_stamp, files))
    except OSError as error:
        raise EarsightError(f"cannot be read: {error.strerror}") from None


def _fingerprint(files: Sequence[Path]) -> str:
    try:
        return digest_of([file_digest(file) for file in files])
    except OSError as error:
        raise EarsightError(f"cannot be read: {error.strerror}") from None


def _recall(memo: Path) -> SourceFile | None:
    with suppress(OSError, ValueError):
        digest, stored = memo.read_bytes().split(b" ", 1)
        if digest == bytes_digest(stored).encode():
            return _codec().validate_json(stored)
    return None
