"""How the columns that were not fitted relate to the axes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pca_core.phrases import listing, quoted
from pca_server.wording.phrases import component_names, short

_MOST_LINKS, _MOST_OTHER_AXES = 3, 2
# An axis separates groups if half of its variance lies between them. Cohen calls a share under 6% small.
_SEPARATING, _SEPARATING_TOGETHER, _SLIGHT = 0.5, 0.7, 0.06
# Of several levels, neighbours overlap unless this much lies between them.
_SEPARATING_ALL = 0.85
# Many levels explain a share by chance alone. From this much on, it is given beside theirs.
_NOTABLE_BY_CHANCE = 0.15


@dataclass(frozen=True)
class Tie:
    """A link between an axis and a column outside the fit."""

    axis: int
    # r² or η².
    share: float
    # The same, less what so many levels would explain by chance.
    strength: float
    # For a number, its correlation. For a category, the levels that lie most clearly high and low.
    correlation: float | None = None
    ends: tuple[str, str] | None = None
    n_levels: int = 0

    @property
    def by_chance(self) -> float:
        """The mean share where there is no link."""
        return 1 - (1 - self.share) / (1 - self.strength) if self.strength < 1 else 0


@dataclass(frozen=True)
class Relations:
    # The strongest column first, and for each its strongest axis.
    tied: Mapping[str, Sequence[Tie]]
    # Columns linked only to the described axes taken together, and those with no link that chance could not give.
    spread: Sequence[str]
    free: Sequence[str]
    # Between the two, with their p-values over the described axes. The probable ones pass at the usual level.
    probable: Mapping[str, float]
    doubtful: Mapping[str, float]
    categories: Collection[str]
    described: Sequence[int]
    tried: Sequence[int]
    # Among the free numbers, the largest correlation with a described axis, if it is large: column, axis and r.
    unproven: tuple[str, int, float] | None

    @property
    def unlinked(self) -> set[str]:
        return {*self.free, *self.doubtful}


def link_sentences(relations: Relations, prefix: str, n_kept: int, unstable: set[int]) -> list[str]:
    sentences, names = [], list(relations.tied)
    for name in names[:_MOST_LINKS]:
        strongest, *others = relations.tied[name]
        axis = f"{prefix}{strongest.axis}"
        if strongest.axis > n_kept:
            axis += ", beyond the kept components"
        elif strongest.axis in unstable:
            axis += " in these rows"
        least = min(_SLIGHT, strongest.share / 2)
        notable = [tie for tie in others if tie.axis <= n_kept and tie.share >= least][:_MOST_OTHER_AXES]
        also = f"; also {listing([_further_tie(prefix, tie) for tie in notable])}" if notable else ""
        if unnamed := [tie for tie in others if tie.axis <= n_kept and tie not in notable]:
            how = ", more weakly," if max(tie.share for tie in unnamed) < strongest.share / 2 else ""
            also += f"; it is linked{how} to {len(unnamed)} other {'axis' if len(unnamed) == 1 else 'axes'}"
        if prefix == "PC" and _separate_only_together([strongest, *notable]):
            also += "; taken together, these axes separate them"
        sentences.append(f"{_link_clause(short(name), strongest, axis)}{also}.")
    weaker = {name: relations.tied[name][0] for name in names[_MOST_LINKS:]}
    if cases := [f"'{short(name)}' ({prefix}{tie.axis}, {_figure(tie)})" for name, tie in weaker.items()]:
        sentences.append(f"Also linked: {listing(cases, 4)}.")
    tried = component_names(relations.tried, prefix)
    if len(relations.tried) > 1:
        tried = f"any of {tried}"
    if relations.tried[-1] > n_kept:
        tried += ", kept or not"
    axes = component_names(relations.described, prefix)
    if spread := quoted(relations.spread, 3):
        sentences.append(f"Linked to {axes} taken together, though to no single one among so many tests: {spread}.")
    if relations.probable:
        sentences.append(f"Probably linked to {axes} taken together: {_with_p_values(relations.probable)}.")
    if relations.doubtful:
        doubts = _with_p_values(relations.doubtful)
        sentences.append(
            f"Allowing for the number of tests, a link to {axes} is neither shown nor ruled out for {doubts}."
        )
    if categories := [name for name in relations.free if name in relations.categories]:
        sentences.append(f"The levels of {quoted(categories, 3)} do not clearly differ on {tried}.")
    if numbers := [name for name in relations.free if name not in relations.categories]:
        chance = ""
        if relations.unproven:
            name, number, correlation = relations.unproven
            figure = f"r = {correlation:.2f} of '{short(name)}' with {prefix}{number}"
            chance = f": among so many tests, chance can give the {figure}"
        sentences.append(f"For {quoted(numbers, 3)}, no clear link was found to {tried}{chance}.")
    return sentences


def _further_tie(prefix: str, tie: Tie) -> str:
    """Each axis may put the levels in another order."""
    ends = ""
    if tie.ends and tie.n_levels == 2:
        ends = f"; '{short(tie.ends[0])}' high"
    elif tie.ends and tie.strength >= _SEPARATING:
        ends = f"; '{short(tie.ends[0])}' high, '{short(tie.ends[1])}' low"
    return f"{prefix}{tie.axis} ({_figure(tie)}{ends})"


def _with_p_values(p_values: Mapping[str, float]) -> str:
    return listing([f"'{short(name)}' (p = {p_value:.2g})" for name, p_value in p_values.items()], 3)


def _separate_only_together(ties: Sequence[Tie]) -> bool:
    """For two levels, the shares on uncorrelated axes add up to that on the best line through them."""
    is_short_alone = ties[0].n_levels == 2 and ties[0].strength < _SEPARATING
    return is_short_alone and sum(tie.strength for tie in ties) >= _SEPARATING_TOGETHER


def _link_clause(name: str, tie: Tie, axis: str) -> str:
    slightly = " slightly" if tie.share < _SLIGHT else ""
    if tie.ends is None:
        assert tie.correlation is not None
        return f"'{name}' {'rises' if tie.correlation > 0 else 'falls'}{slightly} along {axis} ({_figure(tie)})"
    high, low = map(short, tie.ends)
    separates = ""
    if tie.strength >= _SEPARATING:
        separates = f", which separates {'some of ' if tie.n_levels > 2 and tie.strength < _SEPARATING_ALL else ''}them"
    figure = _figure(tie)
    if tie.by_chance >= _NOTABLE_BY_CHANCE and not separates:
        figure += f", where chance alone gives about {tie.by_chance:.1g}"
    return (
        f"The levels of '{name}' differ{slightly} on {axis}{separates} ({figure}), with '{high}' high and '{low}' low"
    )


def _figure(tie: Tie) -> str:
    if tie.correlation is not None:
        return f"r = {tie.correlation:.2f}"
    return "η² > 0.99" if round(tie.share, 2) == 1 else f"η² = {tie.share:.2g}"
