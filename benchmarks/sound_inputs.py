"""Inputs for `predicting` and `commands`, which run this as a process so that they stay small."""

import os
import struct
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from earsight.base.atomic import replacing
from earsight.corpus.inputs import open_corpus
from earsight.extract.chunks import CHUNK_SECONDS, cut
from earsight.extract.extraction import extract
from earsight.inference.model import load
from earsight.runtime.workspace import Workspace
from earsight.tables.scores import Scores, Windows

_LINKS_PER_FILE = 1000


def street(data: Path, path: Path, seconds: str) -> None:
    """Join the Urbansas clips' sound, again and again, at 48 kHz. The name says mono or stereo."""
    ffmpeg, raw = ["ffmpeg", "-nostdin", "-v", "error"], ["-f", "s16le", "-ar", "48000", "-ac", "2"]
    form = ["-ac", "2" if "stereo" in path.name else "1", "-t", seconds]
    form += ["-b:a", "128k", "-aac_coder", "fast"] * (path.suffix == ".m4a")
    with tempfile.NamedTemporaryFile() as joined, replacing(path) as draft:
        for clip in sorted((data / "urbansas/video").glob("*.mp4")):
            subprocess.run([*ffmpeg, "-i", clip, *raw, "-"], stdout=joined, check=True)
        looped = ["-stream_loop", "-1", *raw, "-i", joined.name]
        subprocess.run([*ffmpeg, *looped, *form, draft], check=True)
    time.sleep(2)  # A file that has only just changed is digested.


def scored(data: Path, folder: Path, run: str, count: str, seconds: str) -> None:
    """Write sparse recordings of 20 sites, and a cache in which they have real sound's scores."""
    workspace, size = Workspace(folder / "cache"), 1000 * int(seconds)
    header = struct.pack(
        "<4sI8sIHHIIHH", b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, 1000, 1000, 1, 8
    )
    for number in range(int(count)):
        start = datetime(2026, 1, 1) + timedelta(seconds=number // 20 * int(seconds))
        path = folder / "sound" / f"site{number % 20}" / f"{start:%Y%m%d_%H%M%S}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header + struct.pack("<4sI", b"data", size))
        os.truncate(path, 44 + size)
    street(data, folder / "real.wav", str(min(int(seconds), CHUNK_SECONDS)))
    [graph] = load(run, cache=workspace.cache).extractors
    [real] = open_corpus(folder / "real.wav", workspace.cache, "sound alone").sources
    extract([real], [graph], workspace)
    original = cut(real)[0].entry(graph, workspace.cache).path
    blanks = open_corpus(folder / "sound", workspace.cache, "sound alone", by_content=False)
    for number, chunk in enumerate(chunk for one in blanks.sources for chunk in cut(one)):
        entry = chunk.entry(graph, workspace.cache).path
        entry.parent.mkdir(exist_ok=True)
        if number % _LINKS_PER_FILE:
            entry.hardlink_to(original)
        else:
            entry.write_bytes(original.read_bytes())
            original = entry


def scores(_: Path, path: Path, recording: str, hours: str, seed: str) -> None:
    """Write made-up scores of four classes, for so many links to an hour's recording."""
    files = [path.with_name("links") / f"{number:04}.wav" for number in range(int(hours))]
    files[0].parent.mkdir(exist_ok=True)
    for file in files:
        if not file.exists():
            file.symlink_to(recording)
    windows = Windows.tile(files, [3600] * len(files))
    noise = np.random.default_rng(int(seed)).normal(-0.8, 1, (len(windows) + 3, 4))
    logits = sum(noise[at : at + len(windows)] for at in range(4))
    values = np.float32(1 / (1 + np.exp(-logits)))
    Scores(windows, ("bus", "car", "motorcycle", "truck"), values).write(path)


def yamnet(_: Path, path: Path) -> None:
    """Export YAMNet's MobileNetV1 with random weights: `[patch, 1, 96, 64]` to 521 scores."""
    import torch
    from torch import nn

    from earsight.networks.export import export_onnx

    # Batch normalisation is folded into the convolutions, as an exporter would do.
    layers, width = [nn.Conv2d(1, 32, 3, 2, 1), nn.ReLU()], 32
    for wider, stride in [
        *[(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2)],
        *[*[(512, 1)] * 5, (1024, 2), (1024, 1)],
    ]:
        layers += [nn.Conv2d(width, width, 3, stride, 1, groups=width), nn.ReLU()]
        layers += [nn.Conv2d(width, wider, 1), nn.ReLU()]
        width = wider
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 521), nn.Sigmoid()]
    model = export_onnx(nn.Sequential(*layers), torch.zeros(4, 1, 96, 64), any_length=True)
    path.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (street, scored, scores, yamnet)}
    jobs[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]), *sys.argv[4:])
