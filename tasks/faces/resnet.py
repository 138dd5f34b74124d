"""Converts dlib's face ResNet to ONNX, where it runs over ten times as fast."""

import math
import re
from collections.abc import Iterator

import numpy as np
from onnx import TensorProto, helper

from tasks.runtime import Network

SIZE = 150
_MEAN_RGB = (122.782, 117.001, 104.298)
# Channels, and whether the block halves the picture, for each residual block from the input on.
_BLOCKS = (
    [(32, False)] * 3
    + [(64, True)] + [(64, False)] * 3
    + [(128, True)] + [(128, False)] * 2
    + [(256, True)] + [(256, False)] * 2
    + [(256, True)]
)  # fmt: skip


def _layer_parameters(data: bytes) -> Iterator[np.ndarray]:
    """The flat parameter tensor of each convolution, affine and dense layer, from the input on.

    dlib writes a layer's tag, then the tensor: a version, four dimensions and float32 values.
    A dense layer has its two sizes before that.
    An integer is a byte that holds its length, then that many bytes, least significant first.
    """
    tag = re.compile(rb"\x01\x05con_\d|\x01\x07affine_|\x01\x04fc_\d")
    at = 0
    while match := tag.search(data, at):
        at, integers = match.end(), []
        for _ in range(7 if b"fc_" in match[0] else 5):
            length = data[at] & 0x0F
            integers.append(int.from_bytes(data[at + 1 : at + 1 + length], "little"))
            at += 1 + length
        count = math.prod(integers[-4:])
        yield np.frombuffer(data, "<f4", count, at)
        at += 4 * count


class _Graph(Network):
    def __init__(self, parameters: Iterator[np.ndarray]) -> None:
        super().__init__()
        self.parameters = parameters

    def convolution(self, x: str, channels: int, kernel: int, stride: int) -> str:
        """A convolution with the affine layer after it folded in. Strided ones have no padding."""
        flat = next(self.parameters)
        gain, shift = next(self.parameters).reshape(2, channels)
        filters = flat[:-channels].reshape(channels, -1, kernel, kernel) * gain[:, None, None, None]
        pads = [kernel // 2 if stride == 1 else 0] * 4
        return self.add("Conv", x, filters, flat[-channels:] * gain + shift, strides=[stride] * 2, pads=pads)

    def padded(self, x: str, channels: int, pixels: int) -> str:
        pads = np.array([0, 0, 0, 0, 0, channels, pixels, pixels], np.int64)
        return self.add("Pad", x, pads) if pads.any() else x


def convert(weights: bytes) -> bytes:
    """An ONNX model from (n, 3, 150, 150) RGB values of 0 to 255 to (n, 128) embeddings."""
    graph = _Graph(_layer_parameters(weights))
    x = graph.add("Sub", "chips", np.array(_MEAN_RGB, np.float32).reshape(1, 3, 1, 1))
    x = graph.add("Mul", x, np.array(1 / 256, np.float32))
    x = graph.add("Relu", graph.convolution(x, 32, 7, 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    side, depth = 35, 32
    for channels, halves in _BLOCKS:
        y = graph.add("Relu", graph.convolution(x, channels, 3, 2 if halves else 1))
        y = graph.convolution(y, channels, 3, 1)
        if halves:  # dlib adds tensors of unequal shape by padding the smaller with zeros
            x = graph.add("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2])
            x = graph.padded(x, channels - depth, 0)
            y = graph.padded(y, 0, side // 2 - (side - 1) // 2)
            side, depth = side // 2, channels
        x = graph.add("Relu", graph.add("Add", y, x))
    x = graph.add("Flatten", graph.add("GlobalAveragePool", x))
    x = graph.add("MatMul", x, next(graph.parameters).reshape(256, 128))
    chips = helper.make_tensor_value_info("chips", TensorProto.FLOAT, ["n", 3, SIZE, SIZE])
    return graph.serialised(chips, helper.make_tensor_value_info(x, TensorProto.FLOAT, ["n", 128]), opset=13)
