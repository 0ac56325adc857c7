"""What a tool is, apart from any transport."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pca_schemas.base import Arguments, Result
from pca_server.workspace import Workspace

Given = TypeVar("Given", bound=Arguments)


@dataclass(frozen=True)
class Picture:
    png: bytes
    text: str
    # The interactive view's data, made only for a host that can show it.
    view: dict[str, Any] | None


@dataclass(frozen=True)
class Tool(Generic[Given]):
    name: str
    title: str
    description: str
    arguments: type[Given]
    # None for a tool that returns a picture.
    result: type[Result] | None
    run: Callable[[Given, Workspace], Result | Picture]
    read_only: bool = False
    destructive: bool = False
    # Some hosts send every schema with every request, so arguments that mean what they do in pca_fit are not
    # explained again. The description must say so.
    as_in_fit: tuple[str, ...] = ()
