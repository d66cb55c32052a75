"""The number formats that a network can run in, and which of them a processor gets."""

from functools import cache
from importlib.util import find_spec
from typing import Literal

from earsight.recipes.networks import Precision
from earsight.runtime.workspace import Device

Arithmetic = Literal["fp32", "bf16", "int8", "int8+fp32"]
"""What an int8 graph leaves in floating point runs in bf16, or with `int8+fp32` in fp32."""


@cache
def has_openvino() -> bool:
    """Tell the full install from the light one, which runs graphs with ONNX Runtime."""
    return find_spec("openvino") is not None


@cache
def has_onnx_runtime() -> bool:
    """Tell whether ONNX Runtime is installed. It has no wheels for the newest Python."""
    return find_spec("onnxruntime") is not None


def choose_arithmetic(precision: Precision, device: Device) -> Arithmetic:
    """Give the fastest arithmetic that `precision` allows and that the processor does well."""
    if precision == "fp32":
        return "fp32"
    if device == "cuda":
        return "bf16"
    if not has_openvino():
        return "fp32"
    from earsight.runtime.cpu import has_bf16, has_vnni

    if has_bf16():  # Every such processor has VNNI too.
        return "int8" if precision == "int8" else "bf16"
    return "int8+fp32" if precision == "int8" and has_vnni() else "fp32"
