"""The two ways from labelled recordings to a scene classifier's files and held-out scores."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch

from earsight.base.arrays import Floats, Ints
from earsight.base.clock import BLOCK_SECONDS
from earsight.base.errors import EarsightError
from earsight.base.progress import note
from earsight.corpus.duplicates import extract_for_training
from earsight.corpus.inputs import Corpus
from earsight.extract.embeddings import frame_request
from earsight.recipes.networks import FrameSettings
from earsight.recipes.scenes_recipe import FROM_SCRATCH, ScenesRecipe
from earsight.runs.description import SceneDescription, StoredNetwork
from earsight.runs.manifest import ModelRecord
from earsight.runtime.workspace import Workspace
from earsight.scenes.end_to_end import Pretrained, train_fold
from earsight.scenes.estimate import estimate
from earsight.scenes.examples import Examples
from earsight.scenes.frozen import SceneFeatures, train_frozen
from earsight.scenes.labels import SceneTask
from earsight.scenes.stored import write_fusion, write_tensors
from earsight.training.export import export_trained
from earsight.training.precision import training_dtype
from earsight.training.seconds import STEREO, Request, SecondStore, SecondsWriter

_ROLES = {"sound": "sound_encoder", "picture": "image_encoder"}

TaskMaker = Callable[[Corpus], SceneTask]
"""Folds are dealt only when it is known which recordings could be read."""


@dataclass(frozen=True, eq=False)
class FittedScenes:
    """What training found, besides the files that it wrote."""

    corpus: Corpus
    task: SceneTask
    description: SceneDescription
    steps: dict[str, Floats]
    """`[block, second, class]`, with NaN where a second was not scored."""
    file_index: Ints
    """Per block."""
    models: dict[str, ModelRecord]
    sample_rate: int
    notes: tuple[str, ...]


def learn_frozen(
    corpus: Corpus,
    task_of: TaskMaker,
    recipe: ScenesRecipe,
    seed: int,
    workspace: Workspace,
    draft: Path,
) -> FittedScenes:
    """Fit heads on the embeddings of whichever modalities the recordings have."""
    corpus, features = SceneFeatures.extract(corpus, recipe, workspace)
    task = task_of(corpus)
    fitted, steps = train_frozen(features, task, recipe, seed)
    heads, fusion = fitted[task.kept_out]
    if not heads:
        raise EarsightError("the training recordings have no picture, and only silence")
    networks, models = {}, {}
    write_fusion(draft, fusion)
    for name, head in heads.items():
        encoder, role = features.embedders[name].network, _ROLES[name]
        models[role] = ModelRecord.of(encoder)
        example = 1, BLOCK_SECONDS, encoder.info.output_shape[-1]
        (draft / f"{name}.onnx").write_bytes(encoder.onnx_bytes())
        (draft / f"{name}-head.onnx").write_bytes(export_trained(head, torch.zeros(example)))
        precision = "int8" if "int8" in encoder.arithmetic else _precision(recipe, name)
        facts = encoder.info.model_dump(exclude={"model", "revision"})
        networks[name] = StoredNetwork(**facts, precision=precision)
        networks[f"{name}-head"] = StoredNetwork(
            output_shape=(*example[:2], len(task.classes.names) + 1)
        )
    span = "from that second alone"
    if recipe.head.context or recipe.sound_encoder.context_seconds > 1:
        span = "with the seconds around it"
    but = "" if task.kept_out is None else " but the test fold"
    notes = (
        f"Each second is decided {span}.",
        f"The saved model was trained on all the recordings{but}.",
    )
    rate = networks["sound"].sample_rate if "sound" in networks else 0
    description = _describe(recipe, task, networks)
    return FittedScenes(corpus, task, description, steps, features.file_index, models, rate, notes)


def learn_end_to_end(
    corpus: Corpus,
    task_of: TaskMaker,
    recipe: ScenesRecipe,
    seed: int,
    workspace: Workspace,
    draft: Path,
) -> FittedScenes:
    """Train the paper's system once for each held-out fold."""
    pretrained = Pretrained.load(recipe, workspace.cache / "downloads")
    requests: list[Request] = [pretrained.sound_request, frame_request(recipe.image_encoder)]
    requests += [STEREO] * recipe.segments.enabled
    note(estimate(task_of(corpus), set(requests), pretrained, recipe, workspace))
    writers = {request: SecondsWriter(request, workspace.cache) for request in requests}
    corpus, extraction = extract_for_training(corpus, list(writers.values()), workspace)
    task = task_of(corpus)

    stored = {
        request: SecondStore.gather(extraction, writer) for request, writer in writers.items()
    }
    sound, frames = stored[requests[0]], stored[requests[1]]
    file = np.repeat(sound.file_index, BLOCK_SECONDS)
    label = task.label_by_block(sound.file_index).ravel()
    stereo, group = stored.get(STEREO, sound), task.folds.group[file]
    examples = Examples(sound, frames, stereo, label, group, workspace, seed)
    steps: dict[str, Floats] = {}
    networks = {}
    for fold in task.test_folds:
        usable, held_out = sound.known & frames.known, task.folds.fold[file] == fold
        train, test = (
            np.flatnonzero(usable & ~held_out & (label >= 0)),
            np.flatnonzero(usable & held_out),
        )
        if len(train) < 2 or not len(test):
            raise EarsightError(
                f"with fold {task.folds.names[fold]} held out, one side has too few seconds "
                "with both sound and picture"
            )
        trained = train_fold(examples, train, test, task.classes, pretrained, recipe)
        write_tensors(draft / f"fold{fold + 1}.safetensors", trained.tensors)
        for name, graph in trained.graphs.items():
            (draft / f"fold{fold + 1}-{name}.onnx").write_bytes(graph)
            networks[f"fold{fold + 1}-{name}"] = StoredNetwork(
                output_shape=(1, *trained.shapes[name]), precision=_precision(recipe, name)
            )
        for name, scores in trained.steps.items():
            if name not in steps:
                steps[name] = np.full((len(file), scores.shape[1]), np.nan, np.float32)
            steps[name][test] = scores
    by_block = {k: v.reshape(-1, BLOCK_SECONDS, v.shape[1]) for k, v in steps.items()}
    arithmetic = "fp32" if training_dtype(workspace.device) == torch.float32 else "mixed"
    models = {
        role: ModelRecord(name=name, revision=revision, arithmetic=arithmetic)
        for role, (name, revision) in pretrained.origins(recipe).items()
    }
    rate = pretrained.sound_request.sample_rate
    notes = (
        "Each second is decided from that second alone.",
        "The saved model is made of those that were scored, one for each held-out fold.",
    )
    description = _describe(recipe, task, networks)
    return FittedScenes(corpus, task, description, by_block, sound.file_index, models, rate, notes)


def _precision(recipe: ScenesRecipe, graph: str) -> Literal["fp32", "bf16"]:
    """Let an encoder predict in bf16, unless its settings ask for fp32."""
    role = _ROLES.get(graph.rpartition("-")[2])
    return "bf16" if role and getattr(recipe, role).precision != "fp32" else "fp32"


def _describe(
    recipe: ScenesRecipe, task: SceneTask, networks: dict[str, StoredNetwork]
) -> SceneDescription:
    return SceneDescription(
        method=recipe.method,
        networks=networks,
        frames=FrameSettings(
            **recipe.image_encoder.model_dump(include={*FrameSettings.model_fields})
        ),
        stereo=recipe.sound_encoder.model in FROM_SCRATCH,
        parents=task.classes.parents,
        folds=() if recipe.method == "frozen" else tuple(fold + 1 for fold in task.test_folds),
    )
