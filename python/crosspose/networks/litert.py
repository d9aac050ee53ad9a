"""Runs a LiteRT network on uint8 windows, from any number of threads."""

import os
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from crosspose import _core
from crosspose._arrays import Array

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "ai-edge-litert support", FutureWarning)  # for Python 3.10
    from ai_edge_litert.interpreter import Interpreter

_GREETING = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
_greeted, _redirecting = threading.Event(), threading.Lock()
os.register_at_fork(
    before=_redirecting.acquire,
    after_in_parent=_redirecting.release,
    after_in_child=_redirecting.release,
)


class LiteRtNetwork:
    """The network in ``content``, for one window at a time."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        with _without_greeting():
            first = self._load()
        # An interpreter serves one thread at a time; list.pop and list.append are atomic.
        self._idle = [first]
        self._source, self._results = first.get_input_details()[0], first.get_output_details()
        self.shape = tuple(self._source["shape"][1:].tolist())

    def run(self, window: Array, levels: Array) -> list[Array]:
        """The outputs for a window, each of whose bytes stands for one of 256 float32 levels."""
        try:
            interpreter = self._idle.pop()
        except IndexError:
            interpreter = self._load()
        index, dtype = self._source["index"], self._source["dtype"]
        if dtype is np.float32:
            _core.map_levels(window, levels, interpreter.tensor(index)())
        else:
            interpreter.set_tensor(index, _quantized(levels, dtype, self._source)[window][None])
        interpreter.invoke()
        outputs = [_real(interpreter.get_tensor(each["index"])[0], each) for each in self._results]
        self._idle.append(interpreter)
        return outputs

    def _load(self) -> Interpreter:
        # One thread: LiteRT's own pool would not survive a fork.
        interpreter = Interpreter(model_content=self._content, num_threads=1)
        source = interpreter.get_input_details()[0]
        interpreter.resize_tensor_input(source["index"], (1, *source["shape"][1:]))
        interpreter.allocate_tensors()
        return interpreter


@contextmanager
def _without_greeting() -> Iterator[None]:
    """LiteRT greets once on standard error, and has no setting against it.

    Whatever else the process writes there meanwhile is passed on.
    """

    def restore() -> None:
        os.dup2(saved, 2)
        os.close(saved)
        held.seek(0)
        if _GREETING in (written := held.read()):
            _greeted.set()
        with suppress(OSError):
            os.write(2, written.replace(_GREETING, b""))

    with _redirecting, ExitStack() as stack:
        if not _greeted.is_set():
            with suppress(OSError):  # there is no standard error, or no temporary folder
                os.fstat(2)
                held = stack.enter_context(tempfile.TemporaryFile())
                saved = os.dup(2)
                stack.callback(restore)
                os.dup2(held.fileno(), 2)
        yield


def _quantized(levels: Array, dtype: type, tensor: dict[str, tuple[float, int]]) -> Array:
    scale, zero = tensor["quantization"]
    if not scale:
        return levels.astype(dtype)
    limits = np.iinfo(dtype)
    return np.rint(levels / scale + zero).clip(limits.min, limits.max).astype(dtype)


def _real(values: Array, tensor: dict[str, tuple[float, int]]) -> Array:
    scale, zero = tensor["quantization"]
    return (values.astype(np.float32) - zero) * scale if scale else values
