"""ONNX Runtime, set up for one picture per core."""

import onnxruntime

onnxruntime.disable_telemetry_events()


def open_session(model: bytes | str) -> onnxruntime.InferenceSession:
    """A session that runs in its caller's thread: batches already fill the cores."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
