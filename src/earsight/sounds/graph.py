"""The whole classifier as one ONNX graph: a waveform of any length in, a row per window out."""

import json
from collections.abc import Sequence
from typing import cast

import onnx
import torch
from onnx import compose, helper
from torch import Tensor, nn
from torch.nn import functional

from earsight.networks.band_statistics import BandStatistics
from earsight.networks.compact import FUTURE_SECONDS, PAST_SECONDS
from earsight.runtime.network import Network
from earsight.sounds.features import FrontEnds
from earsight.training.export import export_trained

_OUTPUTS = ("scores", "unfamiliar", "passes")
_DOMAIN = "earsight"


class _WaveformClassifier(nn.Module):
    """`[sample]` to the three outputs. The encoder is a placeholder, filled in after the export."""

    def __init__(
        self, parts: Sequence[nn.Module], rate: int, encoder: Network | None, window_seconds: int
    ) -> None:
        super().__init__()
        self.parts, self.bands = nn.ModuleList(parts), BandStatistics(rate)
        self.rate, self.window_seconds = rate, window_seconds
        self.encoder_shape = encoder.info.output_shape if encoder else None

    def extra_repr(self) -> str:
        return f"{self.rate}, {self.window_seconds}, {self.encoder_shape}"

    def forward(self, waveform: Tensor) -> tuple[Tensor, ...]:
        rate, window, length = self.rate, self.window_seconds, waveform.shape[0]
        # The counting is `base.clock.count_windows`.
        seconds = torch.sym_max((length + rate // 2) // rate, 1)
        windows = torch.sym_max((length + window * rate // 2) // (window * rate), 1)
        context = self.encoder_shape[1] if self.encoder_shape else 1
        contexts = _mirrored(waveform, (seconds - 1) // context * context * rate, context * rate)
        whole = (seconds + window - 1) // window * window

        def to_whole_windows(rows: Tensor) -> Tensor:
            return functional.pad(rows[:, :seconds], (0, 0, 0, window))[:, :whole]

        bands, embeddings = to_whole_windows(self.bands(contexts.reshape(1, -1))), None
        if self.encoder_shape:
            shape = (contexts.shape[0], *self.encoder_shape)
            rows = torch.onnx.ops.symbolic(
                f"{_DOMAIN}::Encoder", [contexts], dtype=torch.float32, shape=shape, version=1
            )
            embeddings = to_whole_windows(rows.reshape(1, -1, shape[-1]))
        scores, unfamiliar, passes = zip(*(p(bands, embeddings) for p in self.parts), strict=True)
        joined = torch.cat(scores, dim=2), torch.stack(unfamiliar).amin(dim=0), torch.cat(passes, 2)
        return tuple(output[0, :windows] for output in joined)


def _mirrored(waveform: Tensor, last: int | torch.SymInt, size: int) -> Tensor:
    """Cut sound into `[context, 1, size]`. The one from `last` is filled as in `fill_block`."""
    tail = torch.cat([waveform[last:], torch.zeros(1)])
    period = 2 * torch.scalar_tensor(tail.shape[0] - 1, dtype=torch.int64).clamp(min=1)
    forward = torch.arange(size) % period
    filled = tail.index_select(0, torch.minimum(forward, period - 1 - forward))
    # OpenVINO crops by padding several times as fast as it slices.
    whole = functional.pad(waveform, (0, cast(int, last - waveform.shape[0])))
    return torch.cat([whole, filled]).reshape(-1, 1, size)


def build_graph(
    front_ends: FrontEnds, parts: Sequence[nn.Module], classes: Sequence[str], window_seconds: int
) -> onnx.ModelProto:
    """Export classifiers as one graph, which holds the encoder only if one `needs_encoder`.

    Each of `parts` is called as a `Classifier` is, and gives the next columns of `classes`.
    """
    rate = front_ends.sample_rate
    encoder = front_ends.encoder if any(part.needs_encoder for part in parts) else None
    whole = _WaveformClassifier(parts, rate, encoder, window_seconds)
    exported = export_trained(whole, torch.zeros(int(33.7 * rate)), any_length=True)
    model = onnx.load_model_from_string(exported)
    graph = model.graph
    if encoder is not None:
        _fill_in_encoder(model, encoder)
    # The inner values keep their names, so the public ones cannot collide with them.
    graph.node.insert(0, helper.make_node("Identity", ["waveform"], [graph.input[0].name]))
    graph.input[0].CopyFrom(_value("waveform", ["samples"]))
    by_class: list[str | int] = ["windows", len(classes)]
    shapes = by_class, by_class[:1], by_class
    for output, name, shape in zip(graph.output, _OUTPUTS, shapes, strict=True):
        graph.node.append(helper.make_node("Identity", [output.name], [name]))
        output.CopyFrom(_value(name, shape))
    facts = {
        "sample_rate": rate,
        "window_seconds": window_seconds,
        "classes": list(classes),
        "past_seconds": PAST_SECONDS,
        "future_seconds": FUTURE_SECONDS,
    }
    helper.set_model_props(model, {name: json.dumps(value) for name, value in facts.items()})
    model.producer_name, model.producer_version = "earsight", ""
    return model


def _value(name: str, shape: Sequence[str | int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _fill_in_encoder(model: onnx.ModelProto, encoder: Network) -> None:
    """Run the encoder's converted graph on one context at a time, which keeps its memory flat."""
    body = compose.add_prefix_graph(onnx.load_from_string(encoder.onnx_bytes()).graph, "encoder/")
    [(at, node)] = ((at, one) for at, one in enumerate(model.graph.node) if one.domain == _DOMAIN)
    [contexts], value = node.input, helper.make_tensor_value_info
    # A user's ONNX encoder holds a Scan, which OpenVINO runs within a Loop but not within a Scan.
    body.node.insert(0, helper.make_node("Gather", [contexts, "step"], [body.input[0].name]))
    body.node.append(helper.make_node("Identity", ["running"], ["still_running"]))
    body.input[0].CopyFrom(value("step", onnx.TensorProto.INT64, []))
    body.input.append(value("running", onnx.TensorProto.BOOL, []))
    body.output.insert(0, value("still_running", onnx.TensorProto.BOOL, []))
    node.CopyFrom(helper.make_node("Loop", ["steps", ""], node.output, body=body))
    model.graph.node.insert(at, helper.make_node("Squeeze", ["stretch_count"], ["steps"]))
    model.graph.node.insert(at, helper.make_node("Shape", [contexts], ["stretch_count"], end=1))
    model.opset_import.remove(next(one for one in model.opset_import if one.domain == _DOMAIN))
