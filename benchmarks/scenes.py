"""The scene classifier on held-out clips: as they are, with faults, and joined into sequences.

    python benchmarks/scenes.py TABLE [--set key=value ...]

TABLE has whole-file labels. Any fold column is ignored, so each of five seeds deals other folds.
Every second is embedded alone, so joining embeddings at whole seconds equals joining the clips.
"""

import argparse
import io
from collections import defaultdict
from dataclasses import replace

import numpy as np
from PIL import Image, ImageFilter
from scipy.signal import butter, sosfilt

from earsight.base.summary import TextTable
from earsight.cli.show import drawn
from earsight.corpus.inputs import list_inputs
from earsight.corpus.sites import Places
from earsight.media.blocks import SoundRequest
from earsight.media.read import read_blocks
from earsight.metrics.scenes import accuracy, log_loss
from earsight.recipes.load import load_recipe
from earsight.recipes.scenes_recipe import ScenesRecipe
from earsight.runtime.workspace import Workspace
from earsight.scenes.frozen import SceneFeatures, train_frozen
from earsight.scenes.labels import labelled_corpus, make_task
from earsight.training.seconds import cut_seconds

SEEDS = range(5)
FAULT_SECONDS = 5
SOUND, PICTURE, BOTH = [True, False], [False, True], [True, True]


def darkened(frame, rng):
    """Five stops down, with sensor noise, compressed."""
    dark = np.clip(0.03 * frame + rng.normal(0, 3, frame.shape), 0, 255).astype(np.uint8)
    Image.fromarray(dark).save(file := io.BytesIO(), "JPEG", quality=60)
    return np.asarray(Image.open(file))


def blocked(frame, other):
    """Nine tenths behind an unfocused patch of another clip. Training makes no such fault."""
    side = len(frame)
    patch = Image.fromarray(other[side // 2 :, side // 2 :][: side // 7, : side // 7])
    cover = np.asarray(patch.resize((side, side)).filter(ImageFilter.GaussianBlur(side / 32)))
    return np.where(np.arange(side)[:, None] < 0.9 * side, cover, frame)


def windy(samples, rate, rng):
    """Gusts of rumble, 25 dB above the sound, that clip. Training makes its wind otherwise."""
    gusts = np.interp(np.linspace(0, 30, len(samples)), np.arange(31), rng.lognormal(0, 0.6, 31))
    low_pass = butter(2, rng.uniform(60, 300), fs=rate, output="sos")
    wind = gusts * sosfilt(low_pass, rng.normal(size=len(samples)))
    mixed = wind / wind.std() + samples / (samples.std() + 1e-9) * 10 ** (-25 / 20)
    return np.clip(0.3 * mixed, -1, 1).astype(np.float32)


def with_faults(features, corpus):
    """Embed everything again: sound under wind, and frames darkened or, by turns, blocked."""
    hear, see = (features.embedders[name].network for name in ("sound", "picture"))
    sound, picture = SoundRequest(hear.info.sample_rate), features.embedders["picture"].request
    rng, values, other = np.random.default_rng(0), defaultdict(list), None
    for source in corpus.sources:
        for block in read_blocks(source.recording, frames=[picture], sound=[sound]):
            frames, odd = cut_seconds(block, picture)[0][:, 0], len(values["picture"]) % 2
            faulty = [blocked(one, other) if odd else darkened(one, rng) for one in frames]
            values["picture"].append(see(np.stack(faulty))[0])
            samples = windy(cut_seconds(block, sound)[0].ravel(), sound.sample_rate, rng)
            values["sound"].append(hear(samples[None])[0][0])
            other = frames[0]
    clean = {name: replace(features.clean[name], values=np.stack(values[name])) for name in values}
    return replace(features, clean=clean)


def trials(features, faulty, heads, fusion, blocks, label, rng):
    """Yield each condition's name, with the classes and probabilities of one test fold."""
    classes, truth = len(fusion.log_prior), label[blocks].ravel()
    evidence, known, silent = features.evidence(heads, blocks, classes)
    file = np.repeat(features.file_index[blocks], label.shape[1])
    starts, rows = np.diff(file, prepend=-1) != 0, np.flatnonzero(truth >= 0)
    failing = np.repeat(rng.random(len(file)) < 0.5, FAULT_SECONDS)[: len(file)]
    spoiled = faulty.evidence(heads, blocks, classes)[0]
    for fault, side in (("half the pictures faulty", PICTURE), ("half the sound in wind", SOUND)):
        half = np.where((failing[:, None] & side)[..., None], spoiled, evidence)
        for name, used in (("fused", BOTH), ("that side only", side)):
            scores = fusion.probabilities(half, known & used, silent, starts)
            yield f"{fault}: {name}", truth[rows], scores[rows]
    scores = fusion.probabilities(evidence, known & ~(failing[:, None] & SOUND), failing, starts)
    yield "half the sound silent", truth[rows], scores[rows]

    whole = fusion.probabilities(evidence, known, silent, starts)
    for _ in range(4):
        parts = []
        for clip in rng.permutation(np.unique(file)):
            own = rows[file[rows] == clip]
            length = rng.integers(2, len(own) + 1)
            parts.append(own[rng.integers(len(own) - length + 1) :][:length])
        at = np.concatenate(parts)
        yield "cut seconds, in their own clips", truth[at], whole[at]
        yield "joined", truth[at], fusion.probabilities(evidence[at], known[at], silent[at])
        frozen, second = evidence[at], np.arange(len(at))
        frozen[:, 1] = frozen[np.maximum.accumulate(second * (second % 20 < 10)), 1]
        scores = fusion.probabilities(frozen, known[at], silent[at])
        yield "joined, picture frozen half the time", truth[at], scores
        seen = known[at] & ~((second % 20 >= 10)[:, None] & PICTURE)
        scores = fusion.probabilities(evidence[at], seen, silent[at])
        yield "joined, picture missing half the time", truth[at], scores


def main(table, overrides):
    recipe, workspace = load_recipe(ScenesRecipe, "scenes", overrides=overrides), Workspace.choose()
    corpus = labelled_corpus(list_inputs(table), workspace.cache, both=True)
    corpus, features = SceneFeatures.extract(corpus, recipe, workspace)
    faulty = with_faults(features, corpus)
    found, errors, changes = defaultdict(list), [], np.zeros(2, int)
    for seed in SEEDS:
        task = make_task(corpus, Places({}, {}), recipe, seed)
        fitted, steps = train_frozen(features, task, recipe, seed)
        label, rng = task.label_by_block(features.file_index), np.random.default_rng(seed)
        results = defaultdict(list)
        for name, scores in steps.items():
            results[name].append((label[label >= 0], scores[label >= 0]))
        for fold in task.test_folds:
            blocks = np.flatnonzero(task.folds.fold[features.file_index] == fold)
            for name, truth, scores in trials(features, faulty, *fitted[fold], blocks, label, rng):
                results[name].append((truth, scores))
        for truth, scores in results["joined"]:
            true, said = (np.flatnonzero(np.diff(one)) for one in (truth, scores.argmax(axis=1)))
            errors += np.abs(true[:, None] - said).min(axis=1, initial=len(truth)).tolist()
            changes += len(true), len(said)
        for name, parts in results.items():
            joined = [np.concatenate(one) for one in zip(*parts, strict=True)]
            found[name].append((accuracy(*joined), log_loss(*joined)))
    note = (
        f"Joined: the nearest predicted change is a median {np.median(errors):g} s (mean "
        f"{np.mean(errors):.2f} s) from a true one. True changes: {changes[0]}; predicted: "
        f"{changes[1]}."
    )
    rows = [(name, *np.mean(own, axis=0), *np.std(own, axis=0)) for name, own in found.items()]
    columns = ("per second", "accuracy", "log loss", "SD of accuracy", "of log loss")
    print(drawn(TextTable("Means over seeds", columns, rows, note)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    main(arguments.table, arguments.set)
