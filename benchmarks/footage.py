"""Large and varied inputs, made from a few real clips. No two files have the same fingerprint."""

import itertools
import shutil
import struct
import sys
from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

from earsight.base.atomic import replacing
from earsight.media.blocks import FrameRequest, SoundRequest
from earsight.media.probe import probe
from earsight.media.read import read_blocks

_SAMPLE_RATE = 48_000


def distinct_copies(clips: Sequence[Path], count: int, folder: Path) -> Path:
    """Copy MP4 clips in turn. Each ends in a numbered box that players pass over."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, clip in zip(range(count), itertools.cycle(clips), strict=False):
        with shutil.copyfile(clip, folder / f"{number:06}.mp4").open("ab") as file:
            file.write(struct.pack(">I4sQ", 16, b"free", number))
    return folder


def encode(
    clips: Sequence[Path],
    path: Path,
    size: tuple[int, int],
    keyframe_seconds: int,
    still_seconds: int = 0,
    rate: int = 24,
    b_frames: int = 3,
) -> Path:
    """Join 10 s clips as H.264 and AAC, then hold the last frame under a sensor's noise."""
    blocks = []
    sound, frames = SoundRequest(_SAMPLE_RATE), FrameRequest(rate, *size, "stretch")
    with replacing(path) as draft, av.open(str(draft), "w") as output:
        options = {"preset": "veryfast", "crf": "23", "sc_threshold": "0", "bf": str(b_frames)}
        video = output.add_stream("libx264", rate, options, width=size[0], height=size[1])
        video.codec_context.gop_size = keyframe_seconds * rate
        audio = output.add_stream("aac", _SAMPLE_RATE, layout="mono")

        def show(image: np.ndarray) -> None:
            output.mux(video.encode(av.VideoFrame.from_ndarray(image, "rgb24")))

        for clip in clips:
            block = next(read_blocks(probe(clip, None), sound=[sound], frames=[frames]))
            blocks.append(block.sound[sound].samples[0])
            for image in block.frames[frames].images:
                show(image)
        generator = np.random.default_rng(0)
        noises = [generator.normal(0, 2, (*image.shape[:2], 1)) for _ in range(23)]
        stills = [(image + noise).round().clip(0, 255).astype(np.uint8) for noise in noises]
        for index in range(still_seconds * rate):
            show(stills[index % len(stills)])
        output.mux(video.encode(None))
        samples = np.resize(
            np.concatenate(blocks), (10 * len(clips) + still_seconds) * _SAMPLE_RATE
        )
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate, frame.pts = _SAMPLE_RATE, 0
        output.mux([*audio.encode(frame), *audio.encode(None)])
    return path


def repeat(source: Path, seconds: int, path: Path) -> Path:
    """Loop what `encode` wrote, without encoding again. The cache knows chunks by their times."""
    period = round(probe(source, None).duration_seconds)
    with replacing(path) as draft, av.open(str(draft), "w") as output:
        with av.open(str(source)) as file:
            streams = [output.add_stream_from_template(stream) for stream in file.streams]
        for start in range(0, seconds, period):
            left = seconds - start
            with av.open(str(source)) as file:
                for packet in file.demux():
                    if packet.size and 0 <= packet.pts * packet.time_base < min(period, left):
                        shift = round(start / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = streams[packet.stream_index]
                        output.mux(packet)
    return path


def make(data: Path, path: Path) -> None:
    """Make one of the inputs that `speed` times, by its name."""
    clips = sorted((data / "urbansas-720p").glob("*.mp4"))
    master = path.with_name("master.mp4")
    match path.stem.split("-"):
        case ["camera", "1080p"]:
            distinct_copies([encode(clips, master, (1920, 1080), 2, b_frames=0)], 4, path)
        case ["short"]:
            distinct_copies(sorted((data / "urbansas/video").glob("*.mp4")), 1000, path)
        case ["quiet"]:
            repeat(encode(clips[:1], master, (1280, 720), 10, 90), 600, path)
        case [size, keyframe_seconds]:
            height = int(size.removesuffix("p"))
            encode(clips[::2], master, (height * 16 // 9, height), int(keyframe_seconds))
            repeat(master, 240, path)
        case ["hour"] if not path.suffix:
            make(data, busy := path.with_name("busy.mp4"))
            distinct_copies([busy], 6, path)
        case [name]:
            seconds = {"busy": 600, "hour": 3600}[name]
            repeat(encode(clips[::2], master, (1280, 720), 10), seconds, path)


if __name__ == "__main__":
    make(*map(Path, sys.argv[1:]))
