"""Run folders: opened with suspicion, and replaced only by a complete run."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from earsight.base.atomic import draft_beside, replacing, writing
from earsight.base.digests import digest_of, file_digest, remembered_digest
from earsight.base.errors import EarsightError
from earsight.base.progress import note
from earsight.runs.manifest import MANIFEST, Manifest, read_manifest

MODEL = "model.onnx"
LABELS = "labels.csv"
VIDEO_LABELS = "video_labels.csv"
TRACKS = "tracks.parquet"
REFERENCE = "reference_labels.csv"
HELD_OUT = "held_out.csv"
HELD_OUT_EVENTS = "held_out_events.csv"
RECORDINGS = "recordings.csv"
WATCHED = "watched.csv"
SKIPPED = "skipped.csv"
REPORT = "report.html"
ANSWERS = "answers.csv"
REPLACED = "replaced"

_INCOMING = ".incoming"
_LOCK = ".lock"


@dataclass(frozen=True)
class Run:
    """A run folder with its manifest."""

    folder: Path
    manifest: Manifest

    def path(self, name: str) -> Path:
        """Give one of the run's files, which must be an ordinary file inside it."""
        path = self.folder / name
        if path.resolve().parent != self.folder:
            raise EarsightError(f"{path} is a link that leaves the run; copy the file in instead")
        if not path.is_file():
            raise EarsightError(f"{self.folder} is incomplete: it has no {name}")
        return path

    def verified(self, name: str) -> tuple[Path, str]:
        """Give a file and its digest, if it is still as training wrote it."""
        path = self.path(name)
        self.check_digest(name, digest := remembered_digest(path))
        return path, digest

    def check_digest(self, name: str, digest: str) -> None:
        """Refuse bytes that were read from a file, unless they are those that training wrote."""
        if digest != self.manifest.files.get(name):
            raise EarsightError(
                f"{self.path(name)} is damaged, or is not the file that {MANIFEST} describes"
            )


def open_run(folder: str | Path) -> Run:
    """Open a run."""
    _finish_replacing(Path(folder))
    return Run(Path(folder).resolve(), read_manifest(Path(folder)))


def check_run_output(folder: Path) -> None:
    """Refuse, before any long work, an output that is not a run, an empty folder, or new."""
    _finish_replacing(folder)
    if not os.path.lexists(folder):
        return
    if not folder.is_dir() or (_visible(folder) and not (folder / MANIFEST).exists()):
        raise EarsightError(f"{folder} exists and is not a run, so it will not be replaced")
    if _visible(folder):
        read_manifest(folder)


@contextmanager
def writing_run(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, to be filled and then sealed, whose files replace the run's.

    The folder itself stays, and with it the review answers and whatever else the user keeps there.
    The run that was there is kept under `replaced/`.
    """
    check_run_output(folder)
    folder = folder.resolve()
    draft = draft_beside(folder / "run" if folder.exists() else folder)
    try:
        with writing(folder):
            draft.mkdir(parents=True)
            yield draft
            folder.mkdir(exist_ok=True)
            # Another training may have finished here meanwhile, or be finishing now.
            with FileLock(folder / _LOCK):
                _move_in(folder)
                _keep_replaced(folder)
                draft.rename(folder / _INCOMING)
                _move_in(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def seal(draft: Path, manifest: Manifest) -> Manifest:
    """Write the manifest, with the digest of every file in the draft."""
    files = {path.name: file_digest(path) for path in sorted(draft.iterdir())}
    sealed = manifest.model_copy(update={"files": files})
    (draft / MANIFEST).write_text(sealed.model_dump_json(indent=1) + "\n", encoding="utf-8")
    for path in draft.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    return sealed


def _visible(folder: Path) -> bool:
    """Tell whether a folder holds more than answers, which may come before the first training."""
    return any(not path.name.startswith(".") and path.name != ANSWERS for path in folder.iterdir())


def _keep_replaced(folder: Path) -> None:
    """Copy a folder's run to `replaced/`, over an older one of the same classes and recordings."""
    if not (folder / MANIFEST).exists():
        return
    old = read_manifest(folder)
    identity = digest_of(
        old.classes, old.files.get(RECORDINGS), old.job == "ensemble" and old.files
    )
    kept = folder / REPLACED / f"{old.job}-{identity[:8]}"
    if kept.resolve() != kept:
        raise EarsightError(f"{kept.parent} is a link that leaves the run; remove it")
    kept.mkdir(parents=True, exist_ok=True)
    for name in (*old.files, MANIFEST):
        if (folder / name).is_file() and not (folder / name).is_symlink():
            with replacing(kept / name) as copy:
                shutil.copyfile(folder / name, copy)
    note(f"{folder} held a run of {', '.join(old.classes[:5])}; that run is now in {kept}")


def _finish_replacing(folder: Path) -> None:
    """After a kill among the moves of a new run's files, do the rest."""
    if (folder / _INCOMING).is_dir():
        with writing(folder), FileLock(folder / _LOCK):
            _move_in(folder)


def _move_in(folder: Path) -> None:
    """Move a complete new run's files into place, the manifest last."""
    incoming = folder / _INCOMING
    if incoming.is_symlink() or not incoming.is_dir():
        return
    if (incoming / MANIFEST).exists():
        new = read_manifest(incoming).files
        with suppress(EarsightError):
            for stale in read_manifest(folder).files.keys() - {*new, ANSWERS}:
                (folder / stale).unlink(missing_ok=True)
    for path in sorted(incoming.iterdir(), key=lambda path: path.name == MANIFEST):
        path.replace(folder / path.name)
    incoming.rmdir()
