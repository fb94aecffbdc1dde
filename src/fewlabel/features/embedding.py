"""Text to vectors with a sentence-embedding model, run by ONNX Runtime."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from fewlabel.extras import require
from fewlabel.messages import report
from fewlabel.threads import map_threads

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


def is_installed() -> bool:
    """Whether the `text` extra is there."""
    return all(find_spec(name) for name in ("huggingface_hub", "onnxruntime", "tokenizers"))


@dataclass(frozen=True)
class SentenceModel:
    """A model's name; the model itself is loaded when needed."""

    name: str
    width: int

    def embed(self, texts: list[str], n_jobs: int | None) -> np.ndarray:
        """A unit vector for each text."""
        report(f"Embedding {len(texts):,} texts")
        return normalize(np.array(map_threads(lambda text: _embed(self.name, text), texts, n_jobs)))


def open_sentence_model(name: str) -> SentenceModel:
    """Find a model by hub name or folder."""
    return SentenceModel(name, len(_embed(name, "text")))


def _embed(name: str, text: str) -> np.ndarray:
    tokenizer, session = _load(name)
    ids = np.array([tokenizer.encode(text).ids])
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    return session.run(None, {x.name: feed[x.name] for x in session.get_inputs()})[0][0].mean(0)


@lru_cache(maxsize=2)
def _load(name: str) -> tuple[Any, Any]:
    onnxruntime = require("onnxruntime", extra="text")
    download = require("huggingface_hub", extra="text").hf_hub_download
    words, weights = (
        Path(name, file) if Path(name).is_dir() else download(name, file)
        for file in ("tokenizer.json", "onnx/model.onnx")
    )
    tokenizer = require("tokenizers", extra="text").Tokenizer.from_file(str(words))
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(str(weights), options)
