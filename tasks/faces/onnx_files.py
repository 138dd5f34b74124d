"""Rewriting a downloaded face model so that ONNX Runtime runs it faster. What the model computes does not change."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def prepared(path: Path) -> bytes:
    model = onnx.load(path)
    _drop_weight_inputs(model.graph)
    _rewrite_prelus(model.graph)
    model.ir_version = max(model.ir_version, 4)  # earlier versions require every weight to be an input
    return model.SerializeToString()


def _drop_weight_inputs(graph: onnx.GraphProto) -> None:
    """SFace's files list their weights as inputs, and the quantised one also lists weights that it no longer has."""
    weights = {weight.name for weight in graph.initializer}
    used = {name for node in graph.node for name in node.input}
    for unwanted in [value for value in graph.input if value.name in weights or value.name not in used]:
        graph.input.remove(unwanted)


def _rewrite_prelus(graph: onnx.GraphProto) -> None:
    """Write prelu(x) as a x + (1 - a) relu(x), with convolutions for the products, which halves SFace's time.

    ONNX Runtime keeps convolutions in a blocked memory layout, and has to leave that layout for each PRelu.
    """
    weights, nodes = {weight.name: weight for weight in graph.initializer}, []
    for node in graph.node:
        slopes = weights.get(node.input[1]) if node.op_type == "PRelu" else None
        if slopes is None or list(slopes.dims[1:]) != [1, 1] or slopes.dims[0] == 1:
            nodes.append(node)
            continue
        x, y = node.input[0], node.output[0]
        a = numpy_helper.to_array(slopes)[..., np.newaxis]
        graph.initializer.extend([numpy_helper.from_array(a, f"{y}/a"), numpy_helper.from_array(1 - a, f"{y}/1-a")])
        nodes += [
            helper.make_node("Relu", [x], [f"{y}/relu"]),
            helper.make_node("Conv", [f"{y}/relu", f"{y}/1-a"], [f"{y}/positive"], group=len(a)),
            helper.make_node("Conv", [x, f"{y}/a"], [f"{y}/linear"], group=len(a)),
            helper.make_node("Add", [f"{y}/positive", f"{y}/linear"], [y]),
        ]
    del graph.node[:]
    graph.node.extend(nodes)
