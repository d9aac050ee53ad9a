"""Builds a LiteRT file, operation by operation."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated

from crosspose._arrays import Array

schema: Any = schema_py_generated  # its annotations allow None for every list
OPERATOR = schema.BuiltinOperator
_TYPES = {"float32": "FLOAT32", "int32": "INT32"}


def options(kind: str, **values: object) -> object:
    made = getattr(schema, f"{kind}OptionsT")()
    for name, value in values.items():
        setattr(made, name, value)
    return made


class Graph:
    """A LiteRT model under construction. Tensors are known by their numbers."""

    def __init__(self) -> None:
        self._graph, self._model = schema.SubGraphT(), schema.ModelT()
        self._graph.tensors, self._graph.operators = [], []
        self._model.version, self._model.subgraphs = 3, [self._graph]
        self._model.buffers, self._model.operatorCodes = [schema.BufferT()], []

    def tensor(self, shape: Sequence[int], dtype: str = "float32") -> int:
        tensor = schema.TensorT()
        tensor.shape, tensor.type = list(shape), getattr(schema.TensorType, _TYPES[dtype])
        tensor.name = f"tensor {len(self._graph.tensors)}"
        self._graph.tensors.append(tensor)
        return len(self._graph.tensors) - 1

    def constant(self, values: Array) -> int:
        values = np.ascontiguousarray(values, np.float32 if values.dtype.kind == "f" else None)
        number, buffer = self.tensor(values.shape, values.dtype.name), schema.BufferT()
        buffer.data = values.reshape(-1).view(np.uint8)
        self._graph.tensors[number].buffer = len(self._model.buffers)
        self._model.buffers.append(buffer)
        return number

    def shape(self, tensor: int) -> list[int]:
        return list(self._graph.tensors[tensor].shape)

    def apply(
        self, operator: int, inputs: list[int], shape: Sequence[int], options: object = None
    ) -> int:
        code, step = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = operator
        step.opcodeIndex = len(self._model.operatorCodes)
        step.inputs, step.outputs = inputs, [self.tensor(shape)]
        if options:
            name = type(options).__name__.removesuffix("T")
            step.builtinOptions, step.builtinOptionsType = (
                options,
                getattr(schema.BuiltinOptions, name),
            )
        self._model.operatorCodes.append(code)
        self._graph.operators.append(step)
        return step.outputs[0]

    def file(self, source: int, results: list[int]) -> bytes:
        self._graph.inputs, self._graph.outputs = [source], results
        builder = flatbuffers.Builder(1 << 20)
        builder.Finish(self._model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())
