"""A finding in words, and how several become a result's warnings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pca_core.findings import Code, Finding, Severity, gravity
from pca_core.inference.verdict import Verdict
from pca_core.model import Model

Fix = Mapping[str, Any]
# These change what the axes are about, so a summary opens with them.
OVERRIDING: tuple[Code, ...] = ("wrong_shape", "not_converged", "scale_dominance", "size_effect")


@dataclass(frozen=True)
class Worded:
    code: Code
    severity: Severity
    # One sentence, which a summary may repeat.
    headline: str
    detail: str = ""
    components: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    # Merged into the call's arguments, it makes a valid call that removes the cause.
    fix: Fix = field(default_factory=dict)

    @property
    def message(self) -> str:
        return f"{self.headline} {self.detail}".rstrip()


@dataclass(frozen=True)
class Asked:
    """The call that a fix is merged into. It replaces an argument whole, so it must repeat what was given there."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    fitted: Sequence[str] = ()

    def reading(self, **settings: Any) -> Fix:
        return {"read": {**self.arguments.get("read", {}), **settings}}

    def excluding(self, columns: Iterable[str]) -> Fix:
        return {"exclude": list(dict.fromkeys([*self.arguments.get("exclude", ()), *columns]))}

    def narrowing(self, condition: str) -> Fix:
        given = self.arguments.get("where")
        return {"where": f"({given}) AND {condition}" if given else condition}

    def gives(self, *names: str) -> bool:
        return any(name in self.arguments for name in names)


@dataclass(frozen=True)
class Setting:
    """What words and fixes depend on, besides the finding."""

    model: Model
    verdict: Verdict
    row_names: Callable[[Sequence[int]], list[str]] = lambda rows: [str(row + 1) for row in rows]
    asked: Asked = Asked()
    # Whether the call is the fit. Any other would refuse the fit's arguments.
    is_fit: bool = False
    # Of new rows, how many come before an alarm that begins late.
    rows_before_alarm: int = 0


def worded(finding: Finding, headline: str, detail: str = "", fix: Fix | None = None) -> Worded:
    return Worded(finding.code, finding.severity, headline, detail, finding.components, finding.columns, fix or {})


def merge(warnings: Iterable[Worded]) -> tuple[Worded, ...]:
    """One for each code, gravest first."""
    merged: dict[Code, Worded] = {}
    for warning in sorted(warnings, key=lambda each: gravity(each.code, each.severity)):
        if first := merged.get(warning.code):
            # The same advice is given once.
            addition = warning.headline if warning.detail in first.detail else warning.message
            warning = replace(
                first,
                detail=f"{first.detail} {addition}".lstrip(),
                components=tuple(sorted({*first.components, *warning.components})),
                columns=tuple(dict.fromkeys(first.columns + warning.columns)),
                # What needs no action must not ride along with the fix of something that does.
                fix=_both(first.fix, warning.fix) if warning.severity == first.severity else first.fix,
            )
        merged[warning.code] = warning
    return tuple(merged.values())


def _both(first: Fix, second: Fix) -> Fix:
    """Where they disagree, the first wins."""
    fix = {**second, **first}
    for name in first.keys() & second.keys():
        if isinstance(first[name], list):
            fix[name] = list(dict.fromkeys(first[name] + second[name]))
        elif isinstance(first[name], Mapping):
            fix[name] = _both(first[name], second[name])
    return fix


def headline_of(warnings: Iterable[Worded], *codes: Code) -> str:
    """Of the gravest warning, among those with `codes` if any are named. `info` stays out of summaries."""
    alarms = [each for each in merge(warnings) if each.severity == "warning" and (not codes or each.code in codes)]
    return alarms[0].headline if alarms else ""
