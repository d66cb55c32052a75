"""Compose hours of fixed cameras' files from real clips, for `watching`.

    python -m benchmarks.cameras DATA FOLDER [SECONDS_A_FILE]

Each clip from a site that has no people's labels becomes a camera, with two files at different
hours. Takes of the clip come now and then, between stretches of its empty street. A take's picture
is one of a few that are encoded once. Its sound differs every time, in speed, colour and level.
"""

import sys
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pandas as pd
from scipy import fft, signal

from earsight.base.atomic import replacing
from earsight.media.blocks import FrameRequest, SoundRequest
from earsight.media.probe import probe
from earsight.media.read import read_blocks

SIZE, FRAMES_PER_SECOND, KEYFRAME_SECONDS, RATE = (1280, 720), 15, 2, 16_000
_TAKE_SECONDS, _SPEEDS = 8, (0.87, 1.0, 1.15)
_SOURCE_FRAMES_PER_SECOND = 24
_BUSY = 0.03, 0.6
"""The share of a file that is takes is log-uniform between these."""
_DECOYS_A_MINUTE = 0.3
"""Dogs, rain and chainsaws that no picture shows: unusual sound that teaches no class."""


def clips_and_sites(data: Path) -> dict[Path, str]:
    """List the clips that may teach: none is from a site of the test."""
    urbansas, road = (pd.read_csv(data / one / "sites.csv") for one in ("urbansas", "road-video"))
    labelled = urbansas.file.isin(pd.read_csv(data / "urbansas/events.csv").file)
    free = urbansas[~urbansas.site.isin(urbansas.site[labelled])]
    clips = {data / "urbansas" / row.file: row.site for row in free.itertuples()}
    for row in road[road.camera == "fixed"].itertuples():
        recording = probe(path := data / "road-video" / row.file, None)
        width, height = recording.picture_size
        if recording.duration_seconds >= 10 and width > height and width >= 400:
            clips[path] = row.site
    return clips


def _sound(path: Path) -> np.ndarray:
    request = SoundRequest(RATE)
    return next(read_blocks(probe(path, None), sound=[request])).sound[request].samples[0]


def _encode_takes(clip: Path, starts: Sequence[float], path: Path) -> None:
    """Write a take at each speed, then as long of the empty street: the median of the frames."""
    request = FrameRequest(_SOURCE_FRAMES_PER_SECOND, 640, 360, "stretch")
    images = next(read_blocks(probe(clip, None), frames=[request])).frames[request].images
    times = np.arange(_TAKE_SECONDS * FRAMES_PER_SECOND) / FRAMES_PER_SECOND
    shown = np.concatenate([at + speed * times for at, speed in zip(starts, _SPEEDS, strict=True)])
    frames = [images[int(at * _SOURCE_FRAMES_PER_SECOND)] for at in shown]
    frames += [np.median(images[::10], axis=0).astype(np.uint8)] * len(times)
    noises = np.random.default_rng(0).normal(0, 1.5, (23, 360, 640, 1)).round().astype(np.int16)
    with av.open(str(path), "w") as output:
        options = {"preset": "superfast", "crf": "29", "sc_threshold": "0", "bf": "0"}
        video = output.add_stream("libx264", FRAMES_PER_SECOND, options)
        video.codec_context.width, video.codec_context.height = SIZE
        video.codec_context.gop_size = KEYFRAME_SECONDS * FRAMES_PER_SECOND
        video.codec_context.thread_count = 1
        for index, image in enumerate(frames):
            noisy = (image + noises[index % len(noises)]).clip(0, 255).astype(np.uint8)
            planes = cv2.cvtColor(cv2.resize(noisy, SIZE), cv2.COLOR_RGB2YUV_I420)
            output.mux(video.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        output.mux(video.encode(None))


def _varied(sound: np.ndarray, start: float, speed: float, length: int, rng) -> np.ndarray:
    """Play from `start` at about `speed`, through a random response, with soft ends."""
    at = start * RATE + speed * rng.uniform(0.97, 1.03) * np.arange(length)
    spectrum = fft.rfft(np.interp(at, np.arange(len(sound)), sound).astype(np.float32))
    decibels = np.interp(
        np.linspace(0, 1, len(spectrum)) ** 0.5, np.linspace(0, 1, 6), rng.normal(0, 2, 6)
    )
    return fft.irfft(spectrum * 10 ** (decibels / 20), length) * signal.windows.tukey(length, 0.12)


def _bed(sound: np.ndarray, seconds: int, rng) -> np.ndarray:
    """Make noise with the spectrum of the clip's quietest moments, whose level wanders."""
    hertz, _, power = signal.spectrogram(sound, RATE, nperseg=512)
    quiet = power[:, power.sum(axis=0) <= np.quantile(power.sum(axis=0), 0.2)].mean(axis=1)
    response = np.sqrt(np.interp(fft.rfftfreq(seconds * RATE, 1 / RATE), hertz, quiet) * RATE / 2)
    noise = fft.irfft(
        fft.rfft(rng.standard_normal(seconds * RATE, np.float32)) * response.astype(np.float32)
    )
    gains = 10 ** (rng.normal(-6, 1.5, seconds // 5 + 1) / 20)
    return noise * np.interp(np.arange(len(noise)) / (5 * RATE), np.arange(len(gains)), gains)


def _write_file(path, takes: Path, starts, sound, decoys, seconds: int, rng) -> float:
    """Join the takes' packets without encoding them again. Give the share that is busy."""
    busy = np.exp(rng.uniform(*np.log(_BUSY)))
    samples, group = _bed(sound, seconds, rng), KEYFRAME_SECONDS * FRAMES_PER_SECOND
    length, order = _TAKE_SECONDS * FRAMES_PER_SECOND, []
    while len(order) < seconds * FRAMES_PER_SECOND:
        # Traffic comes two takes at a time, on average.
        for _ in range(
            round(rng.exponential(2 * _TAKE_SECONDS * (1 / busy - 1)) / KEYFRAME_SECONDS)
        ):
            order += list(
                len(_SPEEDS) * length + group * rng.integers(length // group) + np.arange(group)
            )
        for take in rng.integers(len(_SPEEDS), size=rng.geometric(0.5)):
            span = samples[len(order) * RATE // FRAMES_PER_SECOND :][: _TAKE_SECONDS * RATE]
            span += _varied(sound, starts[take], _SPEEDS[take], _TAKE_SECONDS * RATE, rng)[
                : len(span)
            ]
            order += range(take * length, (take + 1) * length)
    order = order[: seconds * FRAMES_PER_SECOND]
    for _ in range(rng.poisson(_DECOYS_A_MINUTE * seconds / 60)):
        decoy = _varied(_sound(rng.choice(decoys)), 0, rng.uniform(0.8, 1.2), 4 * RATE, rng)
        span = samples[rng.integers(len(samples) - len(decoy)) :][: len(decoy)]
        span += decoy * sound.std() / (decoy.std() + 1e-6) * 10 ** rng.uniform(-0.5, 0.2)
    samples *= rng.uniform(0.2, 0.9) / np.abs(samples).max()

    with (
        av.open(str(takes)) as master,
        replacing(path) as draft,
        av.open(str(draft), "w") as output,
    ):
        packets = [bytes(packet) for packet in master.demux() if packet.size]
        video = output.add_stream_from_template(master.streams.video[0])
        audio = output.add_stream(
            "aac", RATE, {"aac_coder": "fast"}, layout="mono", bit_rate=48_000
        )
        for second, block in enumerate(samples.astype(np.float32).reshape(-1, 1, RATE)):
            for at in range(second * FRAMES_PER_SECOND, (second + 1) * FRAMES_PER_SECOND):
                packet = av.Packet(packets[order[at]])
                packet.stream, packet.time_base = video, Fraction(1, FRAMES_PER_SECOND)
                packet.pts, packet.dts, packet.duration = at, at, 1
                packet.is_keyframe = at % group == 0
                output.mux(packet)
            frame = av.AudioFrame.from_ndarray(block, "fltp", "mono")
            frame.sample_rate, frame.pts = RATE, second * RATE
            output.mux(audio.encode(frame))
        output.mux(audio.encode(None))
    return float(np.mean(np.array(order) < len(_SPEEDS) * length))


def compose(data: Path, folder: Path, seconds: int = 750) -> None:
    """Write the files into `folder/video`, and `sites.csv` with each one's site and busy share."""
    clips, rows = clips_and_sites(data), []
    decoys = sorted(path for path in (data / "esc10").rglob("*") if path.suffix in (".ogg", ".wav"))
    for number, (clip, site) in enumerate(clips.items()):
        rng = np.random.default_rng(number)
        starts = [rng.uniform(0, 9.5 - speed * _TAKE_SECONDS) for speed in _SPEEDS]
        if not (takes := folder / f"takes-{number}.mp4").exists():
            with replacing(takes) as draft:
                _encode_takes(clip, starts, draft)
        for hour in rng.choice(24, 2, replace=False):
            name = f"video/{clip.stem}_20260504_{hour:02}0000.mp4"
            own = decoys[number :: len(clips)]
            busy = _write_file(folder / name, takes, starts, _sound(clip), own, seconds, rng)
            rows.append((name, site, round(busy, 3)))
    pd.DataFrame(rows, columns=["file", "site", "busy"]).to_csv(folder / "sites.csv", index=False)


if __name__ == "__main__":
    compose(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
