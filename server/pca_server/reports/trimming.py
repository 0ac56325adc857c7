"""The one place where a result is cut to size, and where `omitted` is written."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, TypeVar

from pca_core.phrases import clip
from pca_schemas.base import Result
from pca_server.wording.omitted import Continuation

MOST_CHARACTERS = 20_000
Built = TypeVar("Built", bound=Result)

# If cutting the lists is not enough, names and sentences are clipped to these lengths in turn.
_TEXT_LENGTHS = ((40, 600), (20, 150))
_SENTENCES = {"summary", "message", "sentence", "sentences", "note", "notes", "reason"}
_NEVER_CLIPPED = {"model_id", "output_path", "code", "fix", "created"}


@dataclass(frozen=True)
class Part:
    """Lists that are cut together, to one length."""

    # Field names joined by dots. A name may lead into each entry of a list.
    paths: tuple[str, ...]
    # The lowest is cut first. Equal ones are cut in proportion.
    priority: int
    continuation: Continuation | None = None
    least: int = 1
    # Entries that exist, but were never built.
    beyond: int = 0
    # Whether it is of use only whole, and so is removed rather than cut.
    is_whole: bool = False
    # For what a default reply can spare: when its turn comes to be cut, and how many entries then stay.
    spare: tuple[int, int] | None = None


def trimmed(result: Built, parts: Sequence[Part], budget: int = MOST_CHARACTERS, brief: int | None = None) -> Built:
    """`result` is built with nothing in `omitted`. What it can spare is cut until it is as short as `brief`."""
    whole = result.as_json()
    document = _cut_to_size(whole, parts, budget, brief, least=None)
    for lengths in _TEXT_LENGTHS:
        if _size(document) > budget:
            whole = _clipped(whole, *lengths)
            document = _cut_to_size(whole, parts, budget, brief, least=None)
    if _size(document) > budget:
        document = _cut_to_size(whole, parts, budget, brief, least=1)
    return type(result).model_validate(document)


def _cut_to_size(
    whole: dict[str, Any], parts: Sequence[Part], budget: int, brief: int | None, least: int | None
) -> dict[str, Any]:
    built = {part: _length(whole, part.paths[0].split(".")) for part in parts}
    kept = dict(built)
    document = _document(whole, built, kept)
    for part in sorted((part for part in parts if part.spare), key=lambda part: part.spare or ()):
        if part.spare and brief and _size(document) > brief:
            kept[part] = min(part.spare[1], built[part])
            document = _document(whole, built, kept)
    offered = dict(kept)

    def cut(tier: list[Part], step: int, steps: int) -> dict[str, Any]:
        for part in tier:
            fewest = min(part.least, least or part.least, offered[part])
            kept[part] = 0 if part.is_whole and step < steps else max(offered[part] * step // steps, fewest)
        return _document(whole, built, kept)

    for _, members in groupby(sorted(parts, key=lambda part: part.priority), lambda part: part.priority):
        if _size(document) <= budget:
            break
        tier = list(members)
        # Bisection, for the largest share of the tier that fits.
        steps = max(*(offered[part] for part in tier), 1)
        low, high = 0, steps - 1
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if _size(cut(tier, middle, steps)) <= budget else (low, middle - 1)
        document = cut(tier, low, steps)
    return document


def _document(whole: dict[str, Any], built: dict[Part, int], kept: dict[Part, int]) -> dict[str, Any]:
    document, omitted = whole, []
    for part, count in kept.items():
        if count < built[part]:
            for path in part.paths:
                document = _with_length(document, path.split("."), None if part.is_whole else count)
        if part.continuation and (left := built[part] - count + part.beyond):
            omitted.append(part.continuation(count, left))
    return {**document, "omitted": list(dict.fromkeys(omitted))}


def _length(node: Any, path: list[str]) -> int:
    if not node or not path:
        return len(node or ())
    if isinstance(node, list):
        return max(_length(entry, path) for entry in node)
    return _length(node.get(path[0]), path[1:])


def _with_length(node: Any, path: list[str], length: int | None) -> Any:
    """A copy in which the lists at `path` are cut, or for None removed."""
    if not path:
        return dict(islice(node.items(), length)) if isinstance(node, dict) else node[:length]
    if isinstance(node, list):
        return [_with_length(entry, path, length) for entry in node]
    name, rest = path[0], path[1:]
    if node.get(name) is None:
        return node
    if length is None and not rest:
        return {key: value for key, value in node.items() if key != name}
    return {**node, name: _with_length(node[name], rest, length)}


def _clipped(node: Any, name_length: int, sentence_length: int, field: str = "") -> Any:
    if field in _NEVER_CLIPPED:
        return node
    if isinstance(node, str):
        return clip(node, sentence_length if field in _SENTENCES else name_length)
    if isinstance(node, list):
        return [_clipped(entry, name_length, sentence_length, field) for entry in node]
    if isinstance(node, dict):
        return {name: _clipped(value, name_length, sentence_length, name) for name, value in node.items()}
    return node


def _size(document: dict[str, Any]) -> int:
    """As the most wasteful client would print it."""
    return len(json.dumps(document))
