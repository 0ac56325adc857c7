"""What a column's name says of its role. A name alone decides nothing: the values must agree."""

import re

from pca_server.tables.cells.names import tidy

TOTAL_LABEL = (
    r"(?i)^\W*((grand|sub)[ -]?)?(totals?|totaux|totale|totaal|sum|summe|somme|suma|gesamt|insgesamt)\b|\btotal\W*$"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_UNNAMED = re.compile(
    r"|unnamed:? ?\d+(\.\d+)?|\.\.\.\d+|__index_level_\d+__|level_\d|column ?1|x(\.\d)?", re.IGNORECASE
)
_KEY_WORDS = frozenset(["id", "uid", "uuid", "guid", "idx", "identifier", "identifiant", "rownames", "rowid", "pk"])
_NUMBERING_WORDS = frozenset(["no", "nr", "nb", "num", "number", "numero", "numéro", "nummer", "code", "key", "ref"])
_UNIT_WORDS = frozenset(
    "index row obs observation sample subject patient participant respondent case record serial seq sequence "  # noqa: SIM905
    "gene probe station item student customer order account invoice run trial sl sr s zip zipcode postcode fips".split()
)
_PERIOD_WORDS = frozenset(
    "year yr date day week month quarter period time timestamp datetime epoch année annee an jahr año ano".split()  # noqa: SIM905
)
_CLASS_WORDS = frozenset(
    "class label target species type group cluster category sex gender origin region cultivar variety "  # noqa: SIM905
    "outcome diagnosis treatment batch site code classe groupe".split()
)
# Words that end in "id" and are none.
_NOT_AN_ID = re.compile(r"(ac|lip|sol|liqu|flu|gr|pa|val|hum|rap|hybr|cov|o|ar|morb|turb|m|b|a|l|am|madr)id$")
# What a survey tool records about an interview, beside the answers.
_PARADATA = re.compile(
    r"(latitude|longitude)\b|\b(duration|progress|status|finished|seed|lastpage|collector|recaptcha|elapsed|"
    r"interviewtime|time (taken|spent)|(first|last) click|click count|page submit)\b"
)
_FEATURE = re.compile(
    r"^(target |tracking )?(genes?|ensgene|ensembl|symbol|transcripts?|probes?|probeset|proteins?|peptides?|"
    r"otus?|asvs?|taxon|taxa|clade|features?|metabolites?|compounds?|peaks?|id ref)"
    r"(ids?| ids?| names?| symbols?| groups?)?$"
)
# What tables of genes, proteins and peaks say about each of those, beside its amount in each sample.
_FEATURE_DETAIL = re.compile(
    r"^(row |gene |chrom |chromosome |effective |sequence )?(chr|chrom|chromosome|start|end|stop|pos|position|strand|"
    r"length|width|gc|entrez( ?gene)?( ?id)?|tax ?id|m z|mz|rt|retention time|mass)$"
)
_AXIS = re.compile(r"^(wave ?(length|number)s?|nm|cm 1|ppm|m z|mz|raman shift|frequency|energy|2 ?theta|lambda)\b")
_CLOCK = re.compile(r"^(elapsed )?(time|times|t|step|timestep|frame|cycle|scan|hours?|seconds?|dept|depth|freq)\b")
_YEAR, _MONTH = (
    ("year", "yr", "yy", "yyyy", "jahr", "année", "annee", "año"),
    ("month", "mo", "mon", "mm", "monat", "mois"),
)
# What a survey was sampled by, and weighted by. The codes are those of the Demographic and Health Surveys.
_DESIGN_UNIT = re.compile(r"cluster|psu|stratum|strata|h?v0(01|21|22)")
_SAMPLING_WEIGHT = re.compile(r"(sampling|survey|design|household|hh|p) ?(weight|wgt|wt)s?|h?v005")
_FINER_DATE_PARTS = ("day", "dd", "dy", "doy", "hour", "hh", "hr", "minute", "min", "mm", "mn", "second", "sec", "ss")
_MONTH_NAME = re.compile(r"^(jan|f[eé][bv]|m[aä]r|a[pvb]r|ma[yi]|jui?n|jui?l|a[ou][gûu]|sep|o[ck]t|nov|d[eé][cz])")
_VARIABLE_WORDS = frozenset(
    "variable indicator parameter measure metric analyte item product series gene species question trait element "  # noqa: SIM905
    "characteristic attribute feature taxon compound pollutant sensor ticker symbol".split()
)
_VALUE_WORDS = frozenset("value val amount result count abundance response concentration reading".split())  # noqa: SIM905


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD_BREAK.split(name) if word]


def is_unnamed(name: str) -> bool:
    """Blank, or what pandas, R and Excel call a column that had no name."""
    return bool(_UNNAMED.fullmatch(name.strip()))


def names_a_key(name: str) -> bool:
    """id, PassengerId, sample_no, index: but not "number of rooms" or "price index"."""
    words = _words(name)
    if not words:
        return name.strip() in ("#", "№")
    if (
        words[0] in _KEY_WORDS
        or words[-1] in _KEY_WORDS
        or (words[-1][-2:] == "id" and words[-1][:-2] in _UNIT_WORDS | {"user"})
    ):
        return True
    return words[0] in _UNIT_WORDS and (
        words[-1] in _NUMBERING_WORDS or words[-1] == "index" or (len(words) == 1 and len(words[0]) > 2)
    )


def may_name_a_key(name: str) -> bool:
    """ "No" may number the rows, or be nitric oxide; "hhid" may be a word that we do not know."""
    words = _words(name)
    if not words:
        return False
    ends_in_id = words[-1].endswith("id") and not _NOT_AN_ID.search(words[-1])
    return ends_in_id or words[-1] in _NUMBERING_WORDS | {"n°", "nº", "seqn"}


def names_a_period(name: str) -> bool:
    words = _words(name)
    return 0 < len(words) <= (3 if words[-1:] == ["yr"] else 2) and (
        words[-1] in _PERIOD_WORDS - {"time", "day", "week", "month"} or (len(words) == 1 and words[0] in _PERIOD_WORDS)
    )


def names_a_date(name: str) -> bool:
    return _words(name)[-1:] in (["date"], ["datetime"], ["timestamp"], ["datum"], ["fecha"])


def names_a_result(name: str) -> bool:
    """Totals and ranks are usually worked out from the other columns."""
    return tidy(name).casefold() in ("total", "sum", "points", "overall", "rank", "ranking", "rang", "classement")


def names_a_class(name: str) -> bool:
    words = _words(name)
    return bool(words) and words[-1] in _CLASS_WORDS


def _spaced(name: str) -> str:
    return " ".join(_words(name))


def names_a_telephone(name: str) -> bool:
    return bool(
        re.search(r"phone|\b(tel|tél|telefon|teléfono|mobile?|cell|fax|msisdn|whatsapp|contact)\b", _spaced(name))
    )


def names_an_ip_address(name: str) -> bool:
    return _words(name)[:1] in (["ip"], ["ipaddress"], ["ipaddr"])


def names_a_version(name: str) -> bool:
    """Versions, sections and enzyme classes are numbered like IP addresses."""
    return bool({"version", "release", "build", "firmware", "section", "ec"}.intersection(_words(name)))


def names_paradata(name: str) -> bool:
    return bool(_PARADATA.search(_spaced(name)))


def names_a_coordinate(name: str) -> bool:
    return _spaced(name).removeprefix("decimal ") in ("latitude", "longitude", "lat", "lon", "long", "lng")


def names_a_feature(name: str) -> bool:
    """Of a column of labels: whether its rows are things measured, and not samples."""
    return bool(_FEATURE.match(_spaced(name)))


def names_a_feature_detail(name: str) -> bool:
    return bool(_FEATURE_DETAIL.match(_spaced(name)))


def names_an_axis(name: str) -> bool:
    return bool(_AXIS.match(_spaced(name)))


def names_a_clock(name: str) -> bool:
    """What a logger or a simulation counts along."""
    return bool(_CLOCK.match(_spaced(name))) or names_an_axis(name)


def names_a_code(name: str) -> bool:
    """site_no and parameter_cd, but not NO or Cd."""
    words = [word for word in _WORD_BREAK.split(name) if word]
    return len(words) > 1 and words[-1] in ("no", "nr", "cd")


def names_a_design_unit(name: str) -> bool:
    return bool(_DESIGN_UNIT.fullmatch(_spaced(name)))


def names_a_sampling_weight(name: str) -> bool:
    return bool(_SAMPLING_WEIGHT.fullmatch(_spaced(name)))


def names_a_weight(name: str) -> bool:
    """Of either kind: a row's in a survey, or a thing's on the scales."""
    return _spaced(name) in ("wt", "wgt", "weight", "weights")


def names_a_calendar_part(name: str) -> bool:
    return _words(name)[:1] in (["month"], ["weekday"]) and len(_words(name)) <= 2


def names_a_month(name: str) -> bool:
    return bool(_MONTH_NAME.match(_spaced(name)))


def date_parts(names: list[str]) -> int:
    """How many of these names, from the first, spell out one date: year, month, day and so on."""
    keys = [_spaced(name) for name in names]
    parts = next((place for place, key in enumerate(keys) if key not in _YEAR + _MONTH + _FINER_DATE_PARTS), len(keys))
    has_year = any(key in _YEAR for key in keys[:parts])
    return parts if has_year and any(key in (*_MONTH, "doy", "day") for key in keys[:parts]) else 0


def date_part_order(names: list[str]) -> list[int]:
    """The places of a date's parts, the year first. A second "mm" is the minute."""
    keys = [_spaced(name) for name in names]
    year, month = (next((place for place, key in enumerate(keys) if key in words), None) for words in (_YEAR, _MONTH))
    return sorted(range(len(keys)), key=lambda place: (place != year, place != month))


def names_a_year(name: str) -> bool:
    return _spaced(name) in _YEAR


def names_a_part_of_a_year(name: str) -> bool:
    return _spaced(name) in (*_MONTH, *_FINER_DATE_PARTS, "quarter", "qtr", "week", "time")


def names_a_variable(name: str) -> bool:
    return bool(_VARIABLE_WORDS.intersection(_words(name)))


def names_a_value(name: str) -> bool:
    return bool(_VALUE_WORDS.intersection(_words(name)))
