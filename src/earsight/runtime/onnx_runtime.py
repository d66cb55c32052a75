"""Run an ONNX graph with ONNX Runtime, as `listen` and the light install do."""

import numpy as np
import onnxruntime

from earsight.base.arrays import Array
from earsight.base.errors import EarsightError, first_line


class OnnxRuntimeGraph:
    """A graph with a batch size of one, or with no batch axis, in fp32.

    Each item runs on the calling thread alone, so the answer cannot depend on the number of cores.
    """

    def __init__(self, onnx_bytes: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # Only fatal errors: the others are raised.
        try:
            self._session = onnxruntime.InferenceSession(
                onnx_bytes, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Its exceptions share no narrower base.
            raise EarsightError(
                f"ONNX Runtime cannot run this network: {first_line(error)}"
            ) from error

    def __call__(self, batch: Array) -> list[Array]:
        taken = self._session.get_inputs()[0]
        unbatched = batch.ndim > len(taken.shape)
        items, join = (batch, np.stack) if unbatched else (batch[:, None], np.concat)
        try:
            results = [self._session.run(None, {taken.name: item}) for item in items]
        except Exception as error:
            raise RuntimeError(first_line(error)) from error
        return [join(outputs).astype(np.float32) for outputs in zip(*results, strict=True)]
