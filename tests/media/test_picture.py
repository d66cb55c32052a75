from fractions import Fraction

import av
import numpy as np
import pytest

from earsight.media.blocks import FrameRequest
from earsight.media.picture import PictureTrack
from earsight.media.probe import probe
from earsight.media.read import read_blocks
from tests.media import making
from tests.media.making import Make, make


def look(path, request):
    return making.frames_of(list(read_blocks(probe(path), frames=[request])), request)


def still(path, planes, pixels, params="", **tags):
    """Write one second of a picture given as full-size Y, U and V planes, without loss."""
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", rate=1, options={"qp": "1", "x264-params": params})
        stream.codec_context.height, stream.codec_context.width = planes[0].shape
        stream.codec_context.pix_fmt = pixels
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        frame = av.VideoFrame(*planes[0].shape[::-1], pixels)
        for plane, values in zip(frame.planes, planes, strict=True):
            plane.update(values)
        output.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("fit", "shape", "red_columns"),
    [("inside", (32, 48), 12), ("stretch", (48, 48), 12)],
)
def test_fit(tmp_path, fit, shape, red_columns):
    images, _, _ = look(make(tmp_path, Make("a.mp4", seconds=1)), FrameRequest(1, 48, 48, fit))
    assert images.shape == (1, *shape, 3)
    assert (images[0, 2, :, 0] > 124).sum() == red_columns


def test_a_very_short_recording_gets_one_frame(tmp_path):
    images, wanted, _ = look(make(tmp_path, Make("a.mp4", seconds=0.4)), FrameRequest(1, 96, 64))
    assert (making.numbers(images).tolist(), wanted.tolist()) == ([2], [0.2])


def test_tolerance_prefers_keyframes(tmp_path):
    path = make(tmp_path, Make("a.mp4", audio=None, seconds=8))
    images, _, _ = look(path, FrameRequest(0.5, 96, 64, tolerance_seconds=0.5))
    assert making.numbers(images)[[1, 3]].tolist() == [35, 70]


@pytest.mark.parametrize(("every", "expected"), [(10, [0, 10, 20, 30]), (25, [0, 12, 25, 31])])
def test_the_earliest_frame_is_a_seconds_keyframe_or_its_first_reference(tmp_path, every, expected):
    options = {"x264-params": f"keyint={every}:scenecut=0:bframes=2:b-adapt=0:b-pyramid=none"}
    path = make(tmp_path, Make("a.mp4", audio=None, seconds=4, options=options))
    images, _, _ = look(path, FrameRequest(1, 96, 64, tolerance_seconds=0.5, earliest=True))
    assert making.numbers(images).tolist() == expected


@pytest.mark.parametrize(
    ("fps", "shift", "expected"),
    [(10, 0.2, [7, 17, 27]), (10, -0.2, [3, 13, 23]), (2, 0.2, [2, 4]), (2, -0.2, [0, 2, 4])],
)
def test_a_shift_is_at_least_one_frame(tmp_path, fps, shift, expected):
    path = make(tmp_path, Make("a.mp4", audio=None, seconds=3, fps=fps))
    images, _, _ = look(path, FrameRequest(1, 96, 64, shift_seconds=shift))
    assert making.numbers(images).tolist() == expected


@pytest.mark.parametrize(("shift", "expected"), [(-0.3, [0]), (0.3, [3])])
def test_a_shift_stays_inside_a_very_short_recording(tmp_path, shift, expected):
    path = make(tmp_path, Make("a.mp4", audio=None, seconds=0.4))
    images, _, _ = look(path, FrameRequest(1, 96, 64, shift_seconds=shift))
    assert making.numbers(images).tolist() == expected


def camera(folder, every, seconds=6):
    options = {"x264-params": f"keyint={every}:scenecut=0:bframes=0"}
    return make(folder, Make("a.mp4", audio=None, seconds=seconds, options=options))


def following(shift=0.0, per_second=1):
    return FrameRequest(per_second, 96, 64, shift_seconds=shift, follow_keyframes=True)


@pytest.mark.parametrize(
    ("every", "asked", "expected"),
    [
        (20, following(), [0, 8, 20, 28, 40, 48]),
        (20, following(0.2), [2, 22, 42]),
        (20, following(-0.2), [6, 26, 46]),
        (20, following(per_second=0.5), [0, 20, 40]),
        (10, following(), [0, 10, 20, 30, 40, 50]),
        (10, following(-0.2), []),
        (15, following(), [5, 15, 25, 35, 45, 55]),
        (30, following(), [5, 15, 25, 35, 45, 55]),
    ],
)
def test_following_keyframes_where_they_are_a_second_or_two_apart(tmp_path, every, asked, expected):
    images, wanted, _ = look(camera(tmp_path, every), asked)
    assert making.numbers(images).tolist() == expected
    assert wanted * 10 == pytest.approx(expected)


@pytest.mark.parametrize(("every", "each"), [(20, 9), (10, 3)])
def test_following_keyframes_decodes_only_the_start_of_each_group(
    tmp_path, monkeypatch, every, each
):
    recording, fed, feed = probe(camera(tmp_path, every, 24)), [], PictureTrack._feed
    monkeypatch.setattr(PictureTrack, "_feed", lambda track: (fed.append(1), feed(track)))
    list(read_blocks(recording, frames=[following(shift) for shift in (0, 0.2, -0.2)]))
    assert len(fed) == each * 240 // every


@pytest.mark.parametrize("params", ["", "interlaced=1"])
def test_fine_lines_and_combing_do_not_show(tmp_path, params):
    luma = np.full((128, 128), 16, np.uint8)
    luma[::2] = 235
    neutral = np.full_like(luma, 128)
    path = still(tmp_path / "a.mp4", [luma, neutral, neutral], "yuv444p", params)
    image = look(path, FrameRequest(1, 16, 16, pixels="grey"))[0][0].astype(int)
    assert np.abs(image - (255 if params else 128)).max() <= 3


def pq(light):
    root = (light * 203 / 10000) ** (2610 / 16384)
    return ((3424 + 2413 * 32 * root) / (4096 + 2392 * 32 * root)) ** (2523 / 32)


def hlg(light):
    display = light * 0.203
    scene = display * (display @ [0.2627, 0.6780, 0.0593]) ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize(("transfer", "curve"), [(16, pq), (18, hlg)])
@pytest.mark.parametrize("colour", [(200, 40, 40), (60, 160, 90), (120, 120, 120)])
def test_hdr_comes_back_as_the_colour_that_was_filmed(tmp_path, transfer, curve, colour):
    """The forward conversion is that of ITU-R BT.2087 and BT.2100."""
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    r, g, b = curve(to_bt2020 @ (np.array(colour) / 255) ** 2.4)
    y = 0.2627 * r + 0.6780 * g + 0.0593 * b
    levels = 64 + 876 * y, 512 + 896 * (b - y) / 1.8814, 512 + 896 * (r - y) / 1.4746
    planes = [np.full((64, 64), round(level), np.uint16) for level in levels]
    tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9, "color_range": 1}
    path = still(tmp_path / "a.mov", planes, "yuv444p10le", **tags)
    assert np.abs(look(path, FrameRequest(1, 32, 32))[0].astype(int) - colour).max() <= 8


def test_pixels_that_are_not_square(tmp_path):
    planes = [np.full((64, 64), 128, np.uint8)] * 3
    path = still(tmp_path / "a.mp4", planes, "yuv444p", sample_aspect_ratio=Fraction(2))
    assert probe(path).picture_size == (128, 64)
    assert look(path, FrameRequest(1, 32, 32))[0].shape == (1, 16, 32, 3)

    # The shape may be stated only inside the video stream, and not in the file's own header.
    data = path.read_bytes()
    assert b"pasp" in data
    path.write_bytes(data.replace(b"pasp", b"free"))
    assert probe(path).picture_size == (128, 64)
