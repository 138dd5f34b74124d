"""Parsing a learner's settings, which users give as NAME=VALUE."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from storage.errors import CutlineError


def read_settings(given: Sequence[str] | Mapping[str, Any] | None) -> dict[str, str]:
    """Values are kept as they were typed, which is also how they are stored."""
    if isinstance(given, Mapping):
        return {name: repr(value) for name, value in given.items()}
    pairs = [setting.partition("=") for setting in given or ()]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise CutlineError("--set takes a name and a value, as in --set n_components=32.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def arguments(kind: str, learner: Callable[..., Any], settings: Mapping[str, str]) -> dict[str, Any]:
    parameters = inspect.signature(learner).parameters.values()
    known = {p.name: p for p in parameters if p.name != "data" and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters) and (unknown := set(settings) - set(known)):
        choices = f"Choose from {', '.join(known)}." if known else "It has none."
        raise CutlineError(f"{kind} has no setting {min(unknown)}. {choices}")
    values = {name: _value(text) for name, text in settings.items()}
    for name, value in values.items() if not isinstance(learner, type) else ():
        wanted = known[name].annotation
        if type(value) not in (int, wanted) or not (0 if wanted is float else 1) <= value < float("inf"):
            raise CutlineError(f"{name} of {kind} must be a positive {'whole ' * (wanted is int)}number, not {value}.")
    return values


def _value(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False", "null": "None"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
