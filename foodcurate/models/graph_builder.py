"""Appends ONNX nodes, and names their outputs and constants."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

type Operand = str | NDArray[Any] | np.generic  # The name of a tensor, or a constant.

CONTRIB_OPS = ("DynamicQuantizeMatMul", "FastGelu", "MultiHeadAttention")
CONTRIB_DOMAIN = "com.microsoft"


class NodeBuilder:
    """The nodes and constants of one graph. Their names start with `prefix`."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.nodes: list[NodeProto] = []
        self.initializers: list[TensorProto] = []

    def add_node(self, op_type: str, *inputs: Operand, output_count: int = 1, **attributes: Any) -> Any:
        """Append a node, and return the name of its output, or a list of `output_count` names."""
        input_names = [value if isinstance(value, str) else self.add_initializer(value) for value in inputs]
        output_names = [f"{self._prefix}{op_type}_{len(self.nodes)}_{index}" for index in range(output_count)]
        domain = CONTRIB_DOMAIN if op_type in CONTRIB_OPS else ""
        self.nodes.append(helper.make_node(op_type, input_names, output_names, domain=domain, **attributes))
        return output_names[0] if output_count == 1 else output_names

    def add_initializer(self, value: NDArray[Any] | np.generic) -> str:
        """Store the constant `value`, and return its name."""
        name = f"{self._prefix}constant_{len(self.initializers)}"
        self.initializers.append(numpy_helper.from_array(np.asarray(value), name))
        return name
