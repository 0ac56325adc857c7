"""E-mail and IP addresses and telephone numbers. They name people, so no result quotes them unasked."""

import re
from collections.abc import Callable

import polars as pl

from pca_server.tables.cells.vocabulary import names_a_telephone, names_a_version

_EMAIL = r"[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"\b{_OCTET}(?:\.{_OCTET}){{3}}\b"
_GROUP = "[0-9a-fA-F]{1,4}"
_IPV6 = rf"\b(?:{_GROUP}(?::{_GROUP}){{7}}|[0-9a-fA-F]{{4}}(?::{_GROUP}){{0,5}}::(?:{_GROUP}(?::{_GROUP}){{0,5}})?)"
# Forms that nothing else has: international, North American, and national with a leading 0.
_TELEPHONE = (
    r"\+\d{1,3}[ -]?(?:\(\d{1,4}\) ?)?\d(?:[ -]?\d){6,12}\b"
    r"|\+\d{1,3}(?:\.\d{1,4}){3,5}\b"
    r"|(?:\(\d{3}\) ?|\b(?:1[ .-])?\d{3}[ .-])\d{3}[ .-]\d{4}\b"
    r"|(?:\(0\d{1,4}\) ?|\b0\d{1,4}[ /-])\d{3,4}[ -]?\d{3,4}\b"
    r"|\b0\d(?:[ .-]\d\d){4}\b"
)
_ANY = re.compile("|".join([_EMAIL, _IPV4, _IPV6, _TELEPHONE]))
_IS_IPV4 = re.compile(rf"(?:::ffff:)?{_IPV4}(?:[:/]\d+)?").fullmatch
_IS_OTHER = re.compile(rf"{_TELEPHONE}|\[?{_IPV6}.*").fullmatch
_IS_DIALLED = re.compile(r"\+?[\s()./-]*(?:\d[\s()./-]*){7,15}(?:(?:x|ext)\D*\d+)?").fullmatch
_HAS_EMAIL = re.compile(_EMAIL).search
# A column of names in which some people gave their address is no safer to quote.
_TELLING_SHARE = 0.1
_JUDGED_CELLS, _JUDGED_CHARACTERS = 200, 200


def holds_addresses(name: str, cells: pl.Series) -> bool:
    forms: list[Callable[[str], object]] = [_IS_OTHER, lambda cell: "@" in cell and _HAS_EMAIL(cell)]
    if not names_a_version(name):
        forms.append(_IS_IPV4)
    if names_a_telephone(name):
        forms.append(_IS_DIALLED)
    cells = cells.drop_nulls()
    judged = [cell[:_JUDGED_CHARACTERS] for cell in cells.gather_every(len(cells) // _JUDGED_CELLS + 1)]
    return sum(any(form(cell) for form in forms) for cell in judged) >= max(_TELLING_SHARE * len(judged), 1)


def masked(text: str) -> str:
    """For quoting a cell or a line whose column is not known."""
    return _ANY.sub("[address]", text[:2000])
