"""Image encoders by name: built-in, `timm` or `transformers`."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from earsight.networks.contracts import ImageEncoder
from earsight.networks.hub import ModelFiles, explaining, find_model, is_timm, load_pretrained
from earsight.networks.pixels import Normalise
from earsight.networks.published import IMAGE_ENCODERS
from earsight.networks.timm_encoder import TimmEncoder
from earsight.recipes.networks import ImageEncoderSettings


class TransformersImageEncoder(ImageEncoder):
    """The model's own summary of the picture; for a transformer, beside its mean token."""

    def __init__(self, model: Any, files: ModelFiles, *, peaks: bool = False) -> None:
        super().__init__()
        self.peaks = peaks
        self.model, self.revision = getattr(model, "vision_model", model), files.revision
        self.normalise = Normalise.like_processor(files)
        # A classifier's checkpoint, such as ViT's, has no weights for the base model's pooler.
        self.has_pooler = not hasattr(getattr(self.model, "pooler", None), "dense")

    def forward(self, images: Tensor) -> Tensor:
        found = self.model(pixel_values=self.normalise(images))
        hidden: Tensor = found.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean(dim=(2, 3))
        pooled = getattr(found, "pooler_output", None) if self.has_pooler else None
        parts = [hidden[:, 0] if pooled is None else pooled, hidden.mean(dim=1)]
        if self.peaks:  # A small object is lost in the mean.
            parts += [hidden[:, 1:].amax(dim=1), hidden[:, 1:].amin(dim=1)]
        return torch.cat(parts, dim=1)


def load_image_encoder(settings: ImageEncoderSettings, downloads: Path) -> ImageEncoder:
    """Load an image encoder by built-in name, hub name or folder."""
    if settings.model in IMAGE_ENCODERS:
        return IMAGE_ENCODERS[settings.model](settings, downloads)
    files = find_model(settings.model)
    with explaining(files.name):
        if is_timm(files.folder):
            import timm

            model = timm.create_model(f"local-dir:{files.folder}", pretrained=True)
            return TimmEncoder(model.eval(), files.revision)
    from transformers import AutoModel

    model = load_pretrained(AutoModel, files, unused="pooler.dense")
    return TransformersImageEncoder(model, files, peaks=bool(settings.peaks))
