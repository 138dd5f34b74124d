"""ONNX: building a network's graph, and running it on one core."""

import os
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read as the runtime is imported
import onnxruntime


def open_session(model: bytes | str) -> onnxruntime.InferenceSession:
    """A session that runs in its caller's thread: batches already fill the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Weights that are stored in 8 bits are then unpacked once, and not again for each input.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Network:
    """A graph under construction. A value is known by its name."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                self._constants.append(numpy_helper.from_array(value, f"c{len(self._constants)}"))
            names.append(value if isinstance(value, str) else self._constants[-1].name)
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def serialised(self, source: Any, output: Any, opset: int) -> bytes:
        """Return the model as bytes. `source` and `output` come from `helper.make_tensor_value_info`."""
        graph = helper.make_graph(self._nodes, "cutline", [source], [output], self._constants)
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
