"""A network ready to run, wherever it runs."""

from typing import Literal, Protocol

from earsight.base.arrays import Array
from earsight.recipes.networks import Precision
from earsight.runtime.workspace import Device

Arithmetic = Literal["fp32", "bf16", "int8"]

INT8_VERSION = 2
"""Raise this when a graph would be quantised otherwise."""


class Graph(Protocol):
    """Takes a non-empty batch and gives float32 outputs, batch first. Threads may share it."""

    def __call__(self, batch: Array) -> list[Array]: ...


def arithmetic_key(arithmetic: Arithmetic) -> str:
    """Name an arithmetic in the cache."""
    return f"int8 {INT8_VERSION}" if arithmetic == "int8" else arithmetic


def choose_arithmetic(precision: Precision, device: Device) -> Arithmetic:
    """Take bf16 or int8 where it is allowed and the processor has bf16.

    Every such processor also sums 8-bit products exactly. Older ones saturate at 16 bits.
    """
    if precision == "fp32":
        return "fp32"
    if device == "cuda":
        return "bf16"
    from earsight.runtime.cpu import has_bf16

    if not has_bf16():
        return "fp32"
    return "int8" if precision == "int8" else "bf16"
