"""Train the default classifier on frozen embeddings, and score each step on the test folds."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from torch import nn

from earsight.base.arrays import Bools, Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.progress import track
from earsight.corpus.duplicates import extract_for_training
from earsight.corpus.inputs import Corpus
from earsight.extract.embeddings import ImageEmbedder, SoundEmbedder, frame_request
from earsight.networks.band_statistics import PACKED_SIZE
from earsight.networks.prepared import prepare
from earsight.recipes.networks import EncoderWithBandsSettings
from earsight.recipes.scenes_recipe import ScenesRecipe
from earsight.runtime.workspace import Workspace
from earsight.scenes.compact import WithNetwork, WithoutBands, fit_networks
from earsight.scenes.fusion import MODALITIES, Fusion
from earsight.scenes.fusion_fit import EXCERPT_SECONDS, TrainingClip, ValidationFold, fit_fusion
from earsight.scenes.heads import evidence_of, fit_scene_head, log_frequencies
from earsight.scenes.labels import SceneTask
from earsight.scenes.spoiled import Embedder, SpoiledBlocks, embed_spoiled
from earsight.scenes.steps import FUSED, ONLY, PICTURE, SMOOTHED, SOUND
from earsight.training.cross_validation import CrossValidation
from earsight.training.embeddings import Embeddings, gather

_VALIDATION_BLOCKS = 400
"""Plenty for a dozen weights."""

Heads = Mapping[str, nn.Module]


@dataclass(frozen=True, eq=False)
class SceneFeatures:
    """A corpus's embeddings, clean and spoiled, for each modality that any recording has."""

    embedders: Mapping[str, Embedder]
    clean: Mapping[str, Embeddings]
    spoiled: Mapping[str, SpoiledBlocks]

    @classmethod
    def extract(
        cls, corpus: Corpus, recipe: ScenesRecipe, workspace: Workspace
    ) -> tuple[Corpus, "SceneFeatures"]:
        """Give the recordings that could be read, and their embeddings."""
        recordings = [source.recording for source in corpus.sources]
        embedders: dict[str, Embedder] = {}
        if any(recording.sound_path for recording in recordings):
            encoder = recipe.sound_encoder
            if recipe.has_network:
                encoder = EncoderWithBandsSettings(**encoder.model_dump())
            embedders["sound"] = SoundEmbedder(prepare(encoder, workspace))
        if any(recording.picture_size for recording in recordings):
            network = prepare(recipe.image_encoder, workspace)
            embedders["picture"] = ImageEmbedder(network, frame_request(recipe.image_encoder))
        corpus, extraction = extract_for_training(corpus, list(embedders.values()), workspace)
        clean, spoiled = {}, {}
        for name, embedder in embedders.items():
            clean[name] = gather(extraction, embedder, corpus.sources)
            spoiled[name] = embed_spoiled(embedder, clean[name], corpus.sources, workspace.cache)
        return corpus, cls(embedders, clean, spoiled)

    @property
    def file_index(self) -> Ints:
        """Each block's recording."""
        return next(iter(self.clean.values())).file_index

    def evidence(self, heads: Heads, blocks: Ints, classes: int) -> tuple[Floats, Bools, Bools]:
        """Give the `evidence`, `known` and `silent` of `Fusion.probabilities` for some blocks."""
        shape = len(blocks), BLOCK_SECONDS, len(MODALITIES)
        evidence = np.zeros((*shape, classes + 1), np.float32)
        known, silent = np.zeros((2, *shape), bool)
        for name, head in heads.items():
            own, at = self.clean[name], MODALITIES.index(name)
            evidence[:, :, at] = evidence_of(head, own.values, blocks, classes)
            known[..., at], silent[..., at] = own.known[blocks], own.silent[blocks]
        known, silent = (known & ~silent).reshape(-1, 2), (known & silent)[..., 0].ravel()
        return evidence.reshape(-1, 2, classes + 1), known, silent


def train_frozen(
    features: SceneFeatures, task: SceneTask, recipe: ScenesRecipe, seed: int
) -> tuple[dict[int | None, tuple[Heads, Fusion]], dict[str, Floats]]:
    """Train without each test fold in turn, and without `task.kept_out`.

    Returns:
        Each modality's head and their fusion, by the fold that they never saw; and for each step
        `[block, second, class]`, with NaN outside the test folds.
    """
    file, classes = features.file_index, len(task.classes.names)
    label, smooth = task.label_by_block(file), recipe.head.context
    usable = {name: own.known & ~own.silent for name, own in features.clean.items()}
    labelled = {name: own & (label >= 0) for name, own in usable.items()}

    def fit_head(name: str, blocks: Ints) -> nn.Module:
        values, spoiled = features.clean[name].values, features.spoiled[name].within(blocks)
        network = networks.get(blocks.tobytes()) if name == "sound" else None
        if network:
            values, spoiled = WithoutBands(values), spoiled[..., :-PACKED_SIZE]
        used = blocks[usable[name][blocks].any(axis=1)]
        labels = used, usable[name][used], label[used]
        head = fit_scene_head(name, values, *labels, spoiled, classes, recipe.head, seed)
        return WithNetwork(head, network, recipe.network.share) if network else head

    def fit_heads(blocks: Ints) -> Heads:
        return {name: fit_head(name, blocks) for name, own in labelled.items() if own[blocks].any()}

    models = CrossValidation(task.folds, file, fit_heads)
    folds, networks = dict.fromkeys([*task.test_folds, task.kept_out]), {}
    if recipe.has_network and "sound" in features.clean:
        sound = features.clean["sound"].values, np.where(usable["sound"], label, -1)
        networks = fit_networks(*sound, models.training_sets(folds), classes, recipe.network, seed)
    steps: dict[str, Floats] = defaultdict(lambda: np.full((*label.shape, classes), np.nan, "f"))
    fitted = {}
    for fold in track(folds, "Fitting heads"):
        train, test = models.split(fold)
        validation = [
            _validation_fold(features, heads, blocks, train, label, classes)
            for heads, blocks in models.validation(train)
        ]
        fused = partial(fit_fusion, validation, log_frequencies(label[train], classes), seed=seed)
        heads, fusion = fitted[fold] = models.model(train), fused(smooth=smooth)
        if fold not in task.test_folds:
            continue
        plain, both = fused(smooth=False) if smooth else fusion, len(features.clean) > 1
        evidence, known, silent = features.evidence(heads, test, classes)
        starts = np.diff(np.repeat(file[test], BLOCK_SECONDS), prepend=-1) != 0
        for name, wanted, model, used in (
            (SOUND, "sound" in features.clean, plain, [True, False]),
            (PICTURE, "picture" in features.clean, plain, [False, True]),
            (FUSED, both, plain, [True, True]),
            (SMOOTHED, smooth, fusion, [True, True]),
            (ONLY["sound"], both and smooth, fusion, [True, False]),
            (ONLY["picture"], both and smooth, fusion, [False, True]),
        ):
            if wanted:
                scores = model.probabilities(evidence, known & used, silent, starts)
                steps[name][test] = scores.reshape(len(test), BLOCK_SECONDS, classes)
    return fitted, dict(steps)


def _validation_fold(
    features: SceneFeatures, heads: Heads, blocks: Ints, train: Ints, label: Ints, classes: int
) -> ValidationFold:
    """Score excerpts of `blocks` with `heads`, which were fitted on the rest of `train`."""
    file = features.file_index
    place = (blocks - np.searchsorted(file, file[blocks])) * BLOCK_SECONDS
    runs = np.split(blocks, np.flatnonzero(place % EXCERPT_SECONDS == 0))
    runs = [run for run in runs if (label[run] >= 0).any()]
    step = -(-int(np.count_nonzero((label[train] >= 0).any(axis=1))) // _VALIDATION_BLOCKS)
    # A class that the heads never met says nothing about how far to trust them.
    met, excerpts = np.unique(label[np.setdiff1d(train, blocks)]), []
    for run in runs[:: max(step, 1)]:
        evidence, known, _ = features.evidence(heads, run, classes)
        if len(there := np.flatnonzero(known.any(axis=1))):
            own = np.where(np.isin(label[run], met), label[run], -1).ravel()
            excerpts.append(
                TrainingClip(evidence[there], known[there], own[there], there == there[0])
            )
    sizes = [len(one.blocks) for one in features.spoiled.values()]
    spoiled = np.full((max(sizes), BLOCK_SECONDS, len(MODALITIES), classes + 1), np.nan, "f")
    for name, head in heads.items():
        values = features.spoiled[name].within(blocks)
        spoiled[: len(values), :, MODALITIES.index(name)] = evidence_of(
            head, values, np.arange(len(values)), classes
        )
    return ValidationFold(excerpts, spoiled.reshape(-1, *spoiled.shape[2:]))
