"""Each family by folder name, through export and OpenVINO, against its own library's pipeline."""

import numpy as np
import pytest
import skimage.data
import torch
from PIL import Image

from earsight import EarsightError
from earsight.networks.audio_transformers import load_audio_transformer
from earsight.networks.convert import convert
from earsight.networks.prepared import prepare
from earsight.recipes.networks import DetectorSettings, ImageEncoderSettings, SoundEncoderSettings
from earsight.runtime.workspace import Workspace
from tests.networks.named.tiny import save_tiny

pytestmark = [pytest.mark.filterwarnings("ignore:At least one mel filter"), pytest.mark.slow]


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def pictures(side):
    photographs = (skimage.data.chelsea(), skimage.data.coffee())
    return np.stack([Image.fromarray(one).resize((side, side)) for one in photographs])


def sound(rate):
    """Ten seconds of a rising chirp over noise, with the second half much quieter."""
    time = np.arange(10 * rate) / rate
    noise = np.random.default_rng(0).standard_normal(len(time))
    chirp = 0.3 * np.sin(2 * np.pi * (100 + 300 * time) * time) + 0.02 * noise
    return (chirp * np.where(time < 5, 1, 0.05)).astype(np.float32)


def run(settings, folder, batch):
    network = prepare(settings, Workspace(folder / "cache"))
    return network.info, network(batch)


def assert_follows(ours, theirs):
    """The two agree far more closely than the rows differ from each other."""
    theirs = np.asarray(theirs)
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() < 0.01 * np.abs(theirs[0] - theirs[-1]).max()


def detector(model):
    return DetectorSettings(
        model=str(model), width=64, height=64, frames_per_second=1, precision="fp32"
    )


@pytest.mark.parametrize("name", ["rt-detr-v2", "d-fine"])
def test_detectors(name, tmp_path):
    model, processor = save_tiny(name, tmp_path)
    theirs = model(**processor(list(pictures(64)), return_tensors="pt"))
    card, (boxes, scores) = run(detector(tmp_path), tmp_path, pictures(64))
    assert card.classes == ("person", "car", "motorcycle")
    assert_follows(boxes, theirs.pred_boxes)
    assert_follows(scores, theirs.logits.sigmoid())


@pytest.mark.parametrize("name", ["clip", "siglip", "vit", "dinov2"])
def test_image_encoders(name, tmp_path):
    model, processor = save_tiny(name, tmp_path)
    tower = getattr(model, "vision_model", model.base_model)
    found = tower(**processor(list(pictures(64)), return_tensors="pt"))
    summary = found.last_hidden_state[:, 0] if name == "vit" else found.pooler_output
    settings = ImageEncoderSettings(model=str(tmp_path), size=64, precision="fp32")
    _, [ours] = run(settings, tmp_path, pictures(64))
    assert_follows(ours, torch.cat([summary, found.last_hidden_state.mean(dim=1)], dim=1))


def test_a_vits_peaks_are_the_range_of_its_patches(tmp_path):
    model, processor = save_tiny("dinov2", tmp_path)
    patches = model(**processor(list(pictures(64)), return_tensors="pt")).last_hidden_state[:, 1:]
    settings = ImageEncoderSettings(model=str(tmp_path), size=64, precision="fp32", peaks=True)
    _, [ours] = run(settings, tmp_path, pictures(64))
    assert_follows(np.hsplit(ours, 2)[1], torch.cat(patches.aminmax(dim=1)[::-1], dim=1))


def test_timm_encoder(tmp_path):
    model, transform = save_tiny("timm", tmp_path)
    to_tensor, normalise = transform.transforms[-2:]
    batch = torch.stack([normalise(to_tensor(Image.fromarray(one))) for one in pictures(64)])
    model.reset_classifier(0)
    settings = ImageEncoderSettings(model=str(tmp_path), size=64, precision="fp32")
    assert_follows(run(settings, tmp_path, pictures(64))[1][0], model(batch))


def extracted(extractor, waveform, **options):
    rate = extractor.sampling_rate
    found = extractor(waveform, sampling_rate=rate, return_tensors="pt", **options)
    return found[extractor.model_input_names[0]].float()


@pytest.mark.parametrize("seconds", [1, 10])
@pytest.mark.parametrize("name", ["whisper", "ast", "clap", "clap-fused", "wav2vec2"])
def test_front_ends_match_the_feature_extractors(name, seconds, tmp_path):
    _, extractor = save_tiny(name, tmp_path)
    waveform = sound(extractor.sampling_rate)[-seconds * extractor.sampling_rate :]
    theirs = extracted(extractor, waveform, **({"padding": False} if name == "whisper" else {}))
    encoder = load_audio_transformer(SoundEncoderSettings(model=str(tmp_path)))
    ours = encoder.features(torch.tensor(waveform)[None])
    # For fusion, short sound is given four times over.
    theirs = theirs[:, :1] if name == "clap-fused" else theirs
    torch.testing.assert_close(ours, theirs, atol=2e-3 * theirs.std().item(), rtol=0)


def reference_frames(name, model, features):
    """Give `[frame, dimension]`, evenly spaced over the ten seconds."""
    if name == "clap-fused":
        found = model.audio_model(features, is_longer=torch.tensor([[False]]))
        return found.last_hidden_state[0].mean(dim=1).T
    hidden = model.base_model(features, output_hidden_states=True).hidden_states[1][0]
    # AST has two summary tokens, then 12 rows of 101 patches, a tenth of a second apart.
    return hidden[2:].reshape(12, 101, -1).mean(dim=0)[:100] if name == "ast" else hidden


@pytest.mark.parametrize("name", ["ast", "clap-fused", "wav2vec2"])
def test_sound_encoders(name, tmp_path):
    model, extractor = save_tiny(name, tmp_path)
    waveform = sound(extractor.sampling_rate)
    frames = reference_frames(name, model, extracted(extractor, waveform)).numpy()
    even = -(-len(frames) // 10) * 10
    by_second = frames[np.arange(even) * len(frames) // even].reshape(10, even // 10, -1)
    card, [ours] = run(SoundEncoderSettings(model=str(tmp_path)), tmp_path, waveform[None])
    assert card.sample_rate == extractor.sampling_rate
    assert_follows(ours[0], np.hstack([by_second.mean(axis=1), by_second.std(axis=1)]))


def test_whispers_peaks_are_those_of_the_librarys_feed_forward_units(tmp_path):
    model, extractor = save_tiny("whisper", tmp_path)
    waveform, units = np.tile(sound(16_000), 3), []
    for layer in model.model.encoder.layers:
        layer.fc2.register_forward_pre_hook(lambda _, inputs: units.append(inputs[0][0]))
    model.model.encoder(extracted(extractor, waveform))
    encoder = load_audio_transformer(SoundEncoderSettings(model=str(tmp_path), peaks=True))
    theirs = torch.cat(units, dim=1).unflatten(0, (30, -1)).amax(dim=1)
    assert_follows(encoder(torch.tensor(waveform)[None])[0].numpy(), theirs)


def test_whisper_layers_are_the_librarys_on_thirty_seconds(tmp_path):
    model, extractor = save_tiny("whisper", tmp_path)
    waveform = np.tile(sound(16_000), 3)
    theirs = model.model.encoder(extracted(extractor, waveform), output_hidden_states=True)
    encoder = load_audio_transformer(SoundEncoderSettings(model=str(tmp_path), layers=(0, 1)))
    ours = encoder.frames(torch.tensor(waveform)[None])
    torch.testing.assert_close(ours, list(theirs.hidden_states[:2]), atol=2e-3, rtol=0)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("vit", detector, "is a vit model, not an object detector"),
        ("vit", SoundEncoderSettings, "reads pictures"),
        ("vit", ImageEncoderSettings, r"cannot convert .*224\*224.*64\*64"),
        ("ast", ImageEncoderSettings, "cannot load the model"),
        ("ast", lambda model: SoundEncoderSettings(model=model, layers=(2,)), "0 to 1, not 2"),
        ("clap", lambda model: SoundEncoderSettings(model=model, layers=(1,)), "set no layers"),
    ],
)
def test_a_model_in_the_wrong_role_gets_one_line(name, settings, message, tmp_path):
    save_tiny(name, tmp_path)
    with pytest.raises(EarsightError, match=message) as caught:
        convert(settings(model=str(tmp_path)), tmp_path)
    assert "\n" not in str(caught.value)


def test_a_model_too_large_for_one_file_is_refused(tmp_path, monkeypatch):
    save_tiny("vit", tmp_path)
    monkeypatch.setattr("onnx.checker.MAXIMUM_PROTOBUF", 1000)
    with pytest.raises(EarsightError, match="choose a smaller model"):
        convert(ImageEncoderSettings(model=str(tmp_path), size=64), tmp_path)
