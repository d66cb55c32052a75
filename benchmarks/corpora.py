"""Very large corpora and their cached results, for `scale`, which runs this as a process."""

import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.footage import distinct_copies, encode, repeat
from earsight.corpus.classes import parse_classes
from earsight.corpus.duplicates import PeakExtractor
from earsight.corpus.inputs import Need, open_corpus
from earsight.corpus.sites import place
from earsight.extract import sources
from earsight.extract.chunks import CHUNK_SECONDS, Extractor, cut
from earsight.extract.embeddings import SoundEmbedder
from earsight.extract.extraction import extract
from earsight.extract.sources import SourceFile
from earsight.inference.model import load
from earsight.media.probe import probe
from earsight.media.write import write_video
from earsight.networks.prepared import prepare
from earsight.recipes.options import sounds_recipe
from earsight.runtime.workspace import Workspace
from earsight.sounds.features import FrontEnds
from earsight.tracking.tracker import prepare_tracker


def clips_of(data: str) -> list[Path]:
    return sorted(Path(data, "urbansas/video").glob("*.mp4"))


def long(data: str, seconds: str, path: str) -> None:
    """Write a small fixed camera's recording, with traffic a tenth of the time."""
    master = encode(
        clips_of(data)[:1], Path(path).with_name("master.mp4"), (160, 90), 10, 90, rate=5
    )
    repeat(master, int(seconds), Path(path))


def cached(data: str, count: str, seconds: str, folder: str) -> None:
    """Write blank recordings, whose every chunk has the results of real street video."""
    workspace, recipe = Workspace.choose(device="cpu"), sounds_recipe("default", ())
    clips = clips_of(data)[: CHUNK_SECONDS // 10]
    real = encode(clips, workspace.cache / "real.mp4", (400, 224), 10, rate=5)
    corpus = open_corpus(real, workspace.cache, "sound")
    tracker = prepare_tracker(
        *place(corpus, None), parse_classes(recipe.classes), recipe, workspace
    )
    extractors = [*tracker.extractors, *FrontEnds.of(recipe, workspace).extractors, PeakExtractor()]
    copies = _blanks(int(count), int(seconds), Path(folder))
    # With real peaks, the copies would all be duplicates, and so lie in one fold.
    with patch("earsight.corpus.duplicates.spectral_peaks", lambda _: np.empty((0, 2), int)):
        _fill_cache(corpus.sources[0], copies, extractors, "sound", workspace)
    rows = [f"{file},{int(file.stem) % 20}" for file in copies.iterdir()]
    (workspace.cache / "sites.csv").write_text("\n".join(["file,site", *rows]))


def embedded(data: str, count: str, seconds: str, folder: str) -> None:
    """Do the same with only what `search` reads."""
    workspace, recipe = Workspace.choose(device="cpu"), sounds_recipe("default", ())
    clips = clips_of(data)[: CHUNK_SECONDS // 10]
    real = encode(clips, workspace.cache / "real.mp4", (160, 90), 10, rate=1)
    [source] = open_corpus(real, workspace.cache, "sound alone").sources
    embedder = SoundEmbedder(prepare(recipe.encoder, workspace))
    copies = _blanks(int(count), int(seconds), Path(folder))
    _fill_cache(source, copies, [embedder], "sound alone", workspace)


def scored(data: str, count: str, run: str, folder: str) -> None:
    """Write blank 10 s recordings that each have a real clip's scores, and made-up labels."""
    workspace = Workspace.choose(device="cpu")
    [real] = open_corpus(clips_of(data)[0], workspace.cache, "sound").sources
    extractors = load(run, cache=workspace.cache).extractors
    _fill_cache(real, _blanks(int(count), 10, Path(folder)), extractors, "sound alone", workspace)
    rows = [f"{file},{int(file.stem) % 8},8,car" for file in Path(folder).iterdir()]
    (workspace.cache / "reference.csv").write_text("\n".join(["file,start,end,label", *rows]))


def _blanks(count: int, seconds: int, folder: Path) -> Path:
    frames, sound = [np.zeros((18, 32), np.uint8)] * seconds, np.zeros(8000 * seconds, np.float32)
    blank = folder.with_name("blank.mp4")
    write_video(blank, frames, frames_per_second=1, sound=sound, sample_rate=8000)
    return distinct_copies([blank], count, folder)


def _fill_cache(
    real: SourceFile,
    folder: Path,
    extractors: Sequence[Extractor],
    need: Need,
    workspace: Workspace,
) -> None:
    extract([real], extractors, workspace)
    time.sleep(2)  # Files are remembered only once they have settled.
    blank = probe(next(folder.iterdir()))
    # The copies are all alike, so one probe stands for every one.
    with patch.object(
        sources, "probe", lambda at, *_, **__: replace(blank, path=at, sound_path=at)
    ):
        corpus = open_corpus(folder, workspace.cache, need)
    for extractor in extractors:
        original = cut(real)[0].entry(extractor, workspace.cache)
        arrays = original.read()
        for chunk in (chunk for source in corpus.sources for chunk in cut(source)):
            entry = chunk.entry(extractor, workspace.cache)
            if "frame_seconds" in arrays:  # Detections' times count from the recording's start.
                times = arrays["frame_seconds"] + chunk.start_seconds
                entry.write([arrays | {"frame_seconds": times}], [])
            else:
                entry.path.parent.mkdir(exist_ok=True)
                shutil.copyfile(original.path, entry.path)


if __name__ == "__main__":
    jobs = {"long": long, "cached": cached, "embedded": embedded, "scored": scored}
    jobs[sys.argv[1]](*sys.argv[2:])
