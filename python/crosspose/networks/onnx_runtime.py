"""Runs a user's ONNX network on uint8 windows. Needs the extra ``onnx``."""

import os
from pathlib import Path

import onnx

from crosspose._arrays import Array
from crosspose._extras import extra


def onnx_content(path: Path) -> bytes:
    """With any weights that lie beside the file, and without the inputs that are weights."""
    model = onnx.load(path)
    del model.graph.input[1:]  # older exporters list them after the picture
    return model.SerializeToString()


class OnnxNetwork:
    """Like `LiteRtNetwork`. A length that the network leaves open is ``None`` in its ``shape``."""

    def __init__(self, content: bytes) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read as the library loads
        runtime = extra("onnxruntime", "onnx")
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a pool would not survive a fork
        options.log_severity_level = 4  # its errors are raised anyway
        self._session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._source = self._session.get_inputs()[0]
        self.shape = tuple(n if isinstance(n, int) else None for n in self._source.shape[1:])

    def run(self, window: Array, levels: Array) -> list[Array]:
        dtype = "float16" if "float16" in self._source.type else "float32"
        outputs = self._session.run(None, {self._source.name: levels.astype(dtype)[window][None]})
        return [output[0] for output in outputs]
