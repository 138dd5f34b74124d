"""Multilingual BERT (Devlin et al., 2019), frozen and in 8 bits: a vector for each word of a caption."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from filelock import FileLock
from onnx import TensorProto, helper
from safetensors import safe_open
from tokenizers import Tokenizer

from storage.disk.atomic import atomic_write
from tasks import models
from tasks.runtime import Network, open_session

LAYERS = (4, 7)  # their outputs make a word's vector. Cross-validation chose them from the layers that are quick enough
WIDTH, ATTENTION_HEADS = 768, 12
OPENING, CLOSING, UNKNOWN = 101, 102, 100  # ids of [CLS], [SEP] and [UNK]
# A long caption is read in windows, since attention takes time quadratic in the length. Each window also sees a margin
# on either side.
WINDOW, MARGIN = 192, 32
MAX_PIECES = 12  # of one word


class Encoder:
    def __init__(self) -> None:
        with FileLock(models.cache_folder() / "encoder.lock"):
            tokenizer = Tokenizer.from_file(str(models.encoder_file(models.ENCODER_WORDS)))
            self._session = open_session(str(_converted()))
        self._tokenizer = tokenizer.compile()
        self._pieces = lru_cache(2**14)(self._split)

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """Return (words, layers x WIDTH): the mean of the vectors of each word's pieces.

        Captions are never batched, because 8-bit rounding would then make one caption's result depend on the others.
        """
        if not words:
            return np.zeros((0, len(LAYERS) * WIDTH), np.float32)
        shouting = sum(map(str.isupper, words)) > 3 * sum(not word.isupper() and word.isalpha() for word in words)
        pieces = [self._in_usual_case(word) if shouting and word.isupper() else self._pieces(word) for word in words]
        ids = [piece for word in pieces for piece in word]
        lengths = np.array([len(word) for word in pieces])
        owner = np.arange(len(words)).repeat(lengths)
        vectors = np.zeros((len(words), len(LAYERS) * WIDTH), np.float32)
        for start in range(0, len(ids), WINDOW):
            first = max(start - MARGIN, 0)
            seen = np.array([OPENING, *ids[first : start + WINDOW + MARGIN], CLOSING])
            own = self._session.run(None, {"ids": seen})[0][1 + start - first : -1][:WINDOW]
            present, begins = np.unique(owner[start : start + WINDOW], return_index=True)
            vectors[present] += np.add.reduceat(own, begins)
        vectors /= lengths[:, None]
        return vectors

    def _in_usual_case(self, word: str) -> list[int]:
        """Return an ordinary word in lower case.

        A word is ordinary if its lower-case form has fewer pieces, or comes earlier in the vocabulary.
        """
        title, lower = self._pieces(word.title()), self._pieces(word.lower())
        return lower if len(lower) < len(title) or (len(lower) == 1 and lower < title) else title

    def _split(self, word: str) -> list[int]:
        # The encoder knows few long words in capitals, and no curly quotes or long dashes.
        word = word.title() if word.isupper() and len(word) > 3 else word
        word = word.translate(str.maketrans("’‘“”„–—", '\'\'"""--'))
        return self._tokenizer.encode(word, add_special_tokens=False).ids[:MAX_PIECES] or [UNKNOWN]


def _converted() -> Path:
    name = f"{models.ENCODER}/layers-{'-'.join(map(str, LAYERS))}.onnx"
    if found := models.find_local(name):
        return found
    path = models.cache_folder() / name
    with atomic_write(path) as temporary:
        temporary.write_bytes(_Bert(models.encoder_file(models.ENCODER_WEIGHTS)).converted())
    return path


class _Bert(Network):
    def __init__(self, weights: Path) -> None:
        super().__init__()
        self._weights = safe_open(weights, "np")

    def converted(self) -> bytes:
        """Build the ONNX model, which takes (n,) ids of pieces and gives their (n, layers x WIDTH) vectors."""
        x = [self._embedded("ids")]
        for layer in range(max(LAYERS)):
            x.append(self._layer(x[-1], f"encoder.layer.{layer}"))
        vectors = self.add("Concat", *(x[layer] for layer in LAYERS), axis=1)
        ids = helper.make_tensor_value_info("ids", TensorProto.INT64, ["n"])
        return self.serialised(ids, helper.make_tensor_value_info(vectors, TensorProto.FLOAT, None), opset=17)

    def _embedded(self, ids: str) -> str:
        table, scale = _rounded(self._get("embeddings.word_embeddings.weight"), 127)
        words = self.add("Cast", self.add("Gather", table, ids), to=TensorProto.FLOAT)
        words = self.add("Mul", words, self.add("Gather", scale[:, None], ids))
        positions = self._get("embeddings.position_embeddings.weight")
        positions += self._get("embeddings.token_type_embeddings.weight")[0]
        positions_used = self.add("Slice", positions, np.array([0]), self.add("Shape", ids))
        return self._normalised_sum(words, positions_used, "embeddings")

    def _layer(self, x: str, name: str) -> str:
        def heads(part: str, order: list[int]) -> str:
            projected = self._dense(x, f"{name}.attention.self.{part}")
            return self.add("Transpose", self.add("Reshape", projected, np.array([0, ATTENTION_HEADS, -1])), perm=order)

        scores = self.add("MatMul", heads("query", [1, 0, 2]), heads("key", [1, 2, 0]))
        scores = self.add("Mul", scores, np.array((WIDTH / ATTENTION_HEADS) ** -0.5, np.float32))
        mixed = self.add("MatMul", self.add("Softmax", scores), heads("value", [1, 0, 2]))
        mixed = self.add("Reshape", self.add("Transpose", mixed, perm=[1, 0, 2]), np.array([0, WIDTH]))
        x = self._normalised_sum(x, self._dense(mixed, f"{name}.attention.output.dense"), f"{name}.attention.output")
        wide = self.add("Gelu", self._dense(x, f"{name}.intermediate.dense"), domain="com.microsoft")
        return self._normalised_sum(x, self._dense(wide, f"{name}.output.dense"), f"{name}.output")

    def _dense(self, x: str, name: str) -> str:
        # Seven bits, as eight overflow on processors without VNNI, where the vectors would then differ.
        weights, scale = _rounded(self._get(f"{name}.weight"), 63)
        inputs = weights.T, scale, np.zeros(len(scale), np.int8), self._get(f"{name}.bias")
        return self.add("DynamicQuantizeMatMul", x, *inputs, domain="com.microsoft")

    def _normalised_sum(self, x: str, y: str, name: str) -> str:
        gain = self._get(f"{name}.LayerNorm.gamma")
        shift = self._get(f"{name}.LayerNorm.beta")
        return self.add("LayerNormalization", self.add("Add", x, y), gain, shift, epsilon=1e-12)

    def _get(self, name: str) -> np.ndarray:
        return self._weights.get_tensor(f"bert.{name}")


def _rounded(weights: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Quantise the weights to whole numbers, with a scale for each row. `weights` is overwritten."""
    scale = np.maximum(weights.max(1), -weights.min(1)) / largest
    weights /= scale[:, None]
    return weights.round(out=weights).astype(np.int8), scale
