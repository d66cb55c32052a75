import struct
import subprocess
import sys
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
import pytest

import earsight
from earsight.base.errors import EarsightError
from earsight.media.blocks import FrameRequest
from earsight.media.probe import probe
from earsight.media.read import read_blocks
from tests.media import making
from tests.media.making import Make, make, write_wav

CAPPED = """
import resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from earsight.base.errors import EarsightError
from earsight.media.probe import probe
for name in sys.argv[1:]:
    try:
        print(probe(Path(name)))
    except EarsightError as error:
        print(error)
"""


@pytest.mark.parametrize(
    "how",
    [
        Make("a.mp4", mux={"movflags": "faststart"}),
        Make("a.mkv"),
        Make("a.flv"),
        Make("a.ts"),
        Make("a.avi", audio="pcm_s16le"),
        Make("a.wav", None, "pcm_s16le"),
        Make("a.flac", None, "flac"),
        Make("a.mp3", None, "libmp3lame"),
    ],
    ids=lambda how: how.name,
)
def test_a_cut_file_has_its_real_length_and_says_so(tmp_path, how):
    path = make(tmp_path, how)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 7])
    decoded = 0
    with av.open(str(path)) as container, suppress(av.FFmpegError):
        for frame in container.decode(audio=0):
            decoded += frame.samples / frame.sample_rate
    recording = probe(path)
    assert recording.duration_seconds == pytest.approx(decoded, abs=0.7)
    assert len(recording.faults) == 1 and recording.faults[0].startswith("is cut short")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile real.ts\n", "is a playlist"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.ts\n", "is a playlist"),
        ("notes.txt", "Camera 3.\n" * 200, "is not a recording"),
        ("empty.wav", "", "is empty"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, name, text, cause):
    make(tmp_path, Make("real.ts", seconds=2))
    (tmp_path / name).write_text(text)
    with pytest.raises(EarsightError, match=f"{name} {cause}"):
        probe(tmp_path / name)


def test_the_length_reaches_a_last_frame_that_is_stored_seconds_earlier(tmp_path):
    how = Make(
        "a.mp4",
        seconds=10.8,
        rate=8000,
        heard=lambda seconds: seconds < 8.7,
        shown=lambda seconds: round(seconds * 10) < 15 or round(seconds * 10) % 16 == 0,
    )
    path = make(tmp_path, how)
    assert probe(path).duration_seconds == probe(path, picture=False).duration_seconds > 9.6


def test_joined_files_whose_clock_restarts_are_refused(tmp_path):
    path = make(tmp_path, Make("joined.ts", seconds=8))
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(EarsightError, match="clock that starts again"):
        probe(path)


def test_a_sound_file_replaces_the_track_unless_it_is_unusable(tmp_path):
    video = make(tmp_path, Make("a.mp4", seconds=2))
    sound = write_wav(tmp_path / "a.wav", np.zeros(48000, np.int16))
    recording = probe(video, sound)
    assert (recording.sound_path, recording.duration_seconds) == (sound, 3)
    assert recording in {probe(video, sound)}
    sound.write_bytes(b"")
    recording = probe(video, sound)
    assert recording.sound_path == video
    assert recording.faults == (f"has an unusable sound file: {sound} is empty",)


def with_a_jump(folder, name, seconds):
    """Copy a short recording, with its second half moved later."""
    original = make(folder, Make("short.mkv", None, "flac", seconds=2))
    with av.open(str(original)) as source, av.open(str(folder / name), "w") as output:
        stream = output.add_stream_from_template(source.streams[0])
        for packet in source.demux():
            if packet.size:
                packet.pts = packet.dts = packet.pts + (packet.pts > 1000) * seconds * 1000
                packet.stream = stream
                output.mux(packet)
    return folder / name


def test_limits_are_refused_within_a_gigabyte_and_ten_seconds(tmp_path):
    huge = make(tmp_path, Make("huge.avi", "mjpeg", None, 1, pixels="yuvj420p", options={}))
    data = huge.read_bytes().replace(struct.pack(">HH", 64, 96), struct.pack(">HH", 16000, 16000))
    huge.write_bytes(data.replace(struct.pack("<II", 96, 64), struct.pack("<II", 16000, 16000)))
    causes = {
        huge: "the limit is 67,108,864 pixels",
        write_wav(tmp_path / "many.wav", np.zeros((65, 800), np.int16)): "65 sound channels",
        write_wav(tmp_path / "fast.wav", np.zeros(800, np.int16), 10**8): "100,000,000 Hz",
        write_wav(tmp_path / "slow.wav", np.zeros(800, np.int16), 1): "of 1 Hz",
        write_wav(tmp_path / "both.wav", np.zeros((64, 800), np.int16), 384000): "samples a second",
        with_a_jump(tmp_path, "gap.mkv", 2 * 86400): "gaps of 48.0 hours",
        with_a_jump(tmp_path, "long.mkv", 400 * 86400): "lasts 400.0 days",
    }
    command = [sys.executable, "-c", CAPPED, *causes]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    for line, (path, cause) in zip(lines, causes.items(), strict=True):
        assert line.startswith(str(path)) and cause in line, line


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_video_of_more_than_thirty_hours_is_refused_with_the_remedy(tmp_path, name):
    def lasting(hours):
        with av.open(str(tmp_path / name), "w") as output:
            stream = output.add_stream("mpeg4", Fraction(1, 30), width=16, height=16)
            for _ in range(120 * hours):
                output.mux(stream.encode(av.VideoFrame(16, 16, "yuv420p")))
            output.mux(stream.encode(None))
        return tmp_path / name

    assert probe(lasting(25)).duration_seconds == pytest.approx(25 * 3600, abs=30)
    with pytest.raises(EarsightError, match=r"lasts 31.0 hours; .* is 30\. Split it"):
        probe(lasting(31))


def test_a_clip_trimmed_without_encoding_keeps_its_picture(tmp_path):
    whole, path = make(tmp_path, Make("whole.mp4", seconds=3)), tmp_path / "a.mp4"
    with av.open(str(whole)) as source, av.open(str(path), "w") as output:
        streams = [output.add_stream_from_template(stream) for stream in source.streams]
        for packet in source.demux():
            if packet.size:  # As `ffmpeg -ss 1.5 -c copy` does: an edit list hides the start.
                shift = round(1.5 / float(packet.time_base))
                packet.pts, packet.dts = packet.pts - shift, packet.dts - shift
                packet.stream = streams[packet.stream_index]
                output.mux(packet)
    recording, request = probe(path), FrameRequest(2, 96, 64)
    assert (recording.picture_size, recording.faults) == ((96, 64), ())
    images = making.frames_of(list(read_blocks(recording, frames=[request])), request)[0]
    assert making.numbers(images).tolist() == [17, 22, 27]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize(
    ("picture", "sound", "apart"),
    [((0, 3), (9, 14), True), ((9, 14), (0, 3), True), ((0, 4), (3, 14), False)],
)
def test_sound_and_picture_that_never_overlap(tmp_path, name, picture, sound, apart):
    how = Make(
        name,
        seconds=14,
        fps=4,
        shown=lambda seconds: picture[0] <= seconds < picture[1],
        heard=lambda seconds: sound[0] <= seconds < sound[1],
    )
    faults = probe(make(tmp_path, how)).faults
    assert faults == ("has sound and picture that never overlap in time",) * apart


def test_a_dahua_recording_is_found_and_read(tmp_path):
    options = {"x264-params": "keyint=10:scenecut=0:bframes=0:aud=1:repeat-headers=1"}
    mark = b"\0\0\0\1\x09"
    frames = make(tmp_path, Make("v.h264", audio=None, options=options)).read_bytes().split(mark)
    sound = make(tmp_path, Make("a.raw", None, "pcm_alaw", rate=8000, format="alaw")).read_bytes()

    def packet(kind, number, extra, body):
        size = 32 + len(extra) + len(body)
        date = 26 << 26 | 5 << 22 | 14 << 17 | 6 << 12 | 30 << 6 | number // 10
        head = struct.pack("<B3xIIIHBx", kind, number, size, date, number * 100, len(extra))
        return b"DHAV" + head + extra + body + b"dhav" + struct.pack("<I", size)

    path = tmp_path / "camera.dav"
    with path.open("wb") as file:
        for number, frame in enumerate(frames[1:]):
            form = bytes([0x80, 0, 12, 8, 0x81, 0, 8, 10])
            file.write(packet(0xFC if number % 10 else 0xFD, number, form, mark + frame))
            file.write(packet(0xF0, number, bytes([0x83, 1, 14, 2]), sound[number * 800 :][:800]))

    found = earsight.inspect(tmp_path)
    [recording], [bare] = found.recordings, found.skipped
    assert bare.path.name == "v.h264" and "bare video" in bare.reason
    assert (recording.duration_seconds, recording.faults) == (pytest.approx(24, abs=0.1), ())
    assert recording.recorded_at.isoformat() == "2026-05-14T06:30:00"
    request = FrameRequest(1, 96, 64)
    blocks = making.in_chunks(recording, 10, sound=[making.MONO], frames=[request])
    assert making.numbers(making.frames_of(blocks, request)[0]).tolist() == list(range(5, 240, 10))
    assert making.loud_span(making.samples_of(blocks)[0]) == pytest.approx(making.TONE, abs=0.01)
