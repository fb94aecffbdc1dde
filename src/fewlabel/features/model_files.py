"""Finding a sentence-embedding model's files, and reading how it wants to be used."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewlabel.extras import require
from fewlabel.messages import report

WAY_OUT = "Or read the text by its words, which needs no model: fit with text='tfidf'."

_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_PROMPTS = "config_sentence_transformers.json"
_LENGTH = "sentence_bert_config.json"
_MOST_TOKENS = 256


@dataclass(frozen=True)
class ModelFiles:
    """Where a model is, and the settings that its authors trained it with."""

    weights: Path
    tokenizer: Path
    pooling: str
    prefix: str
    most_tokens: int


def is_folder(name: str) -> bool:
    """Whether `name` is meant as a folder, so that it must never be sent to the hub."""
    return Path(name).is_dir() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)


def download(name: str, revision: str | None) -> Path:
    """The cached folder of a hub model. Its last part is the revision."""
    hub = require("huggingface_hub", extra="text")
    wanted = [*_WEIGHTS, *(f"{file}_data" for file in _WEIGHTS), "tokenizer.json"]
    wanted += [_POOLING, _PROMPTS, _LENGTH]
    report(f"Fetching the text model {name}")
    try:
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=wanted))
    except Exception as error:  # the hub client raises its own errors and its HTTP library's
        raise ValueError(
            f"The text model {name!r} could not be downloaded ({type(error).__name__}). Check "
            f"the name and the connection, or pass a folder that holds the model. {WAY_OUT}"
        ) from error


def find_folder(name: str, revision: str | None) -> Path:
    """A model's folder. The hub is asked only if this machine lacks the model."""
    if is_folder(name):
        return Path(name)
    hub = require("huggingface_hub", extra="text")
    for file in _WEIGHTS:
        cached = hub.try_to_load_from_cache(name, file, revision=revision)
        if isinstance(cached, str):
            folder = Path(cached).parents[file.count("/")]
            if (folder / "tokenizer.json").exists():
                return folder
    return download(name, revision)


def read_folder(folder: Path, name: str) -> ModelFiles:
    """Read a folder in the layout of sentence-transformers or Transformers.js."""
    weights = [folder / file for file in _WEIGHTS if (folder / file).exists()]
    if not weights or not (folder / "tokenizer.json").exists():
        raise ValueError(
            f"{name!r} is not a text model that fewlabel can run. Pass a hub name (owner/model) "
            f"or a folder with tokenizer.json and onnx/model.onnx or model.onnx. {WAY_OUT}"
        )
    return ModelFiles(
        weights[0],
        folder / "tokenizer.json",
        _pooling(_settings(folder / _POOLING), name),
        _prefix(_settings(folder / _PROMPTS), name),
        min(_settings(folder / _LENGTH).get("max_seq_length") or _MOST_TOKENS, _MOST_TOKENS),
    )


def _settings(file: Path) -> dict[str, Any]:
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def _is_family(name: str, family: str) -> bool:
    """Exports often lose their settings files, so two well-known families go by name."""
    return family in re.split(r"[-_.]", Path(name).name.lower())


def _pooling(settings: dict[str, Any], name: str) -> str:
    modes = [key.split("_")[2] for key, on in settings.items() if "_mode_" in key and on]
    mode = settings.get("pooling_mode") or "+".join(modes)
    mode = mode or ("cls" if _is_family(name, "bge") else "mean")
    if mode not in ("mean", "cls"):
        raise ValueError(
            f"The text model {name!r} pools its tokens by {mode!r}. "
            f"Choose one that uses 'mean' or 'cls'. {WAY_OUT}"
        )
    return mode


def _prefix(settings: dict[str, Any], name: str) -> str:
    prompts = {key.lower(): prompt for key, prompt in (settings.get("prompts") or {}).items()}
    default = prompts.get(str(settings.get("default_prompt_name")).lower())
    return prompts.get("classification") or default or ("query: " * _is_family(name, "e5"))
