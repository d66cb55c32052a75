"""Run folders: opened with suspicion, and replaced only by a complete run."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from earsight.base.atomic import draft_beside, writing
from earsight.base.digests import file_digest, remembered_digest
from earsight.base.errors import EarsightError
from earsight.runs.manifest import MANIFEST, Manifest, read_manifest

MODEL = "model.onnx"
LABELS = "labels.csv"
VIDEO_LABELS = "video_labels.csv"
HELD_OUT = "held_out.csv"
RECORDINGS = "recordings.csv"
SKIPPED = "skipped.csv"
REPORT = "report.html"
ANSWERS = "answers.csv"

_INCOMING = ".incoming"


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
        if (digest := remembered_digest(path)) != self.manifest.files.get(name):
            raise EarsightError(f"{path} is damaged, or is not the file that {MANIFEST} describes")
        return path, digest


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
    """
    check_run_output(folder)
    folder = folder.resolve()
    exists = folder.exists()
    draft = draft_beside(folder / "run" if exists else folder)
    try:
        with writing(folder):
            draft.mkdir(parents=True)
            yield draft
            draft.rename(folder / _INCOMING if exists else folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _finish_replacing(folder)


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
    return any(not path.name.startswith(".") for path in folder.iterdir())


def _finish_replacing(folder: Path) -> None:
    """Move a complete new run's files into place. After a kill, the next command does the rest."""
    incoming = folder / _INCOMING
    if incoming.is_symlink() or not incoming.is_dir():
        return
    with writing(folder):
        if (incoming / MANIFEST).exists():
            new = read_manifest(incoming).files
            with suppress(EarsightError):
                for stale in read_manifest(folder).files.keys() - {*new, ANSWERS}:
                    (folder / stale).unlink(missing_ok=True)
        for path in sorted(incoming.iterdir(), key=lambda path: path.name == MANIFEST):
            path.replace(folder / path.name)
        incoming.rmdir()
