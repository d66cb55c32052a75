"""The mixed precision of long fits."""

import torch

from earsight.runtime.arithmetic import choose_arithmetic
from earsight.runtime.workspace import Device


def training_dtype(device: Device) -> torch.dtype:
    """Take bf16 where the device has it; else fp16 on a GPU, and fp32 on a processor."""
    if device == "cuda":
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if has_bf16 else torch.float16
    return torch.bfloat16 if choose_arithmetic("bf16", device) == "bf16" else torch.float32


def autocast(device: Device, dtype: torch.dtype) -> torch.autocast:
    """Compute in `dtype` where that is safe. With fp32, nothing changes."""
    return torch.autocast(device, dtype, enabled=dtype != torch.float32)


def precision_key(device: Device) -> str:
    """Name the arithmetic, since a checkpoint must not be continued in another."""
    return f"{device} {training_dtype(device)}"
