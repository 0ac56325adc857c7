"""One table, saved in the ways that programs and people save it. Each must read as the clean one does."""

import bz2
import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tests.clients import Tools, alarms, left_out, warning
from tests.tables import csv_text, planted, reference

VALUES = np.round(planted(12, 4, [3, 2], seed=3) * [1, 900, 10, 1] + [5, 1500, 0, 20], 2)
NAMES = ["depth", "price", "flow", "température"]
LABELS = [f"Site {letter}" for letter in "ABCDEFGHIJKÉ"]


def lines(number=repr, join=",".join, names=NAMES, corner="site", labels=LABELS):
    rows = [[label, *map(number, row)] for label, row in zip(labels, VALUES.tolist(), strict=True)]
    return [join(row) for row in [[corner, *names], *rows]]


def text(*arguments, before=(), after=(), end="\n", **options):
    return end.join([*before, *lines(*arguments, **options), *after]) + end


def swap_marks(cell):
    return cell.translate(str.maketrans(",.", ".,"))


def quote_all(row):
    return ",".join(f'"{cell}"' for cell in row)


def inserted(place, *extra):
    return "\n".join([*lines()[:place], *extra, *lines()[place:]])


TOTALS = ",".join(f"{value:.2f}" for value in VALUES.sum(axis=0))
SAVED = {
    "clean": text(),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "no final line end": text().rstrip(),
    "tabs": text(join="\t".join),
    "pipes": text(join="|".join),
    "semicolons with points": text(join=";".join),
    "spaces after commas": text(join=", ".join),
    "trailing commas": text(join=lambda row: ",".join(row) + ","),
    "whole lines quoted": text(join=lambda row: '"' + ",".join(row) + '"'),
    "doubled tabs": text(join="\t".join).replace("Site C\t", "Site C\t\t"),
    "all quoted": text(join=quote_all),
    "sep line": text(join=";".join, before=["sep=;"]),
    "decimal commas": text(lambda v: swap_marks(repr(v)), ";".join),
    "quoted decimal commas": text(lambda v: swap_marks(repr(v)), quote_all),
    "thousands commas": text(lambda v: f"{v:,.2f}", quote_all),
    "thousands points": text(lambda v: swap_marks(f"{v:,.2f}"), ";".join),
    "thousands spaces": text(lambda v: f"{v:,.2f}".replace(",", "\u202f").replace(".", ","), ";".join),
    "swiss apostrophes": text(lambda v: f"{v:,.2f}".replace(",", "'")),
    "dollars": text(lambda v: f"-${-v:,.2f} " if v < 0 else f"${v:,.2f} ", quote_all),
    "euros": text(lambda v: swap_marks(f"{v:.2f} €"), ";".join),
    "percent": text(lambda v: f"{v}%"),
    "unicode minus": text(lambda v: repr(v).replace("-", "−")),
    "accountants' brackets": text(lambda v: f"({-v})" if v < 0 else repr(v)),
    "fortran exponents": text(lambda v: f"{v:.8E}".replace("E", "D")),
    "byte-order mark": text().encode("utf-8-sig"),
    "windows-1252": text().encode("cp1252"),
    "utf-16": text(join="\t".join, end="\r\n").encode("utf-16"),
    "gzip": gzip.compress(text().encode()),
    "bzip2": bz2.compress(text().encode()),
    "titles": text(before=["River survey, 2019", "", "Exported,2020-01-05", ""]),
    "padded titles": text(before=["River survey,,,,", ",,,,"]),
    "comments": inserted(5, "# recalibrated here, 2020"),
    "footnotes": text(after=["", "Source: Water Board, 2020", "* provisional"]),
    "padded footnote": text(after=["Note: flows are net,,,,"]),
    "blank rows": inserted(4, "", ",,,,", "   "),
    "repeated header": inserted(7, lines()[0]),
    "units row": inserted(1, ",(m),(USD),(l/s),(°C)"),
    "group row": text(before=[",water,,air,"]),
    "padded names": text(names=[f" {name} " for name in NAMES]),
    "totals": text(after=[f"Total,{TOTALS}"]),
    "totals first": inserted(1, f"All,{TOTALS}"),
    "unlabelled totals": text(after=[f",{TOTALS}"]),
    "totals and means": text(after=[f"Sum,{TOTALS}", "Mean," + ",".join(map(repr, VALUES.mean(axis=0).tolist()))]),
    "saved with an index": "\n".join(f"{index - 1 if index else ''},{line}" for index, line in enumerate(lines())),
    "saved twice with an index": "\n".join(
        f"{f'{i - 1},{i + 6}' if i else ',Unnamed: 0'},{line}" for i, line in enumerate(lines())
    ),
    "markdown": "\n".join(
        [(rows := lines(join=lambda row: f"| {' | '.join(row)} |"))[0], "|---|--:|--:|--:|--:|", *rows[1:]]
    ),
    "code fence": f"```csv\n{text()}```",
    "aligned": text(join=lambda row: "".join(f"{cell:>13}" for cell in row)),
    "from R": text(join=lambda row: " ".join(row).strip(), corner="", labels=[f'"{label}"' for label in LABELS]),
}


@pytest.mark.parametrize("way", SAVED)
def test_reads_as_the_clean_file(tools, way):
    fit = tools.fit(path=tools.write("table.csv", SAVED[way]), scale="standard")
    assert (fit["columns"], fit["row_names"]) == (NAMES, LABELS)
    assert ("suspect_values" in alarms(fit)) == ("totals" in way)
    assert_allclose(tools.transform(model_id=fit["model_id"], mode="reconstruct")["reconstructed"], VALUES, atol=1e-9)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (None, ["x1", "x2", "x3", "x4"]),
        ("1990,1995,2000,2005", ["1990", "1995", "2000", "2005"]),
        ("0,1,2,3", ["0", "1", "2", "3"]),
        ("412.5,413.9,415.3,416.6", ["412.5", "413.9", "415.3", "416.6"]),
        ("# a,b,c,d", ["a", "b", "c", "d"]),
        ("a,a,b,a", ["a", "a_2", "b", "a_3"]),
        ("left,,right,\nx,y,x,y", ["left x", "left y", "right x", "right y"]),
        ('"two\nlines",b,c,d', ["two lines", "b", "c", "d"]),
    ],
)
def test_headers(tools, header, names):
    values = np.round(planted(12, 4, [3]), 2)
    body = "\n".join(",".join(map(repr, row)) for row in values.tolist())
    fit = tools.fit(text=body if header is None else f"{header}\n{body}")
    assert fit["columns"] == names
    assert_allclose(fit["explained_variance"], reference(values)[0])


def test_small_whole_numbers_are_data(tools):
    for table in "1,2\n2,1\n3,4\n4,3", "a,b\n1,2\n2,1\n3,4\n4,3":
        assert tools.fit(text=table, scale="standard")["explained_variance"] == [1.6, 0.4]


@pytest.mark.parametrize("word", ["", "NA", "n/a", "?", "-", ".", "NULL", "NaN", "#DIV/0!", "..", "—"])
def test_spellings_of_missing(tools, word):
    fit = tools.fit(text=text(after=[f"Site Z,1,{word},3,4"]), scale="standard")
    assert (fit["n_rows"], warning(fit, "missing_values")["columns"]) == (12, ["price"])
    assert warning(fit, "suspect_values") is None


def test_a_stray_word_is_a_missing_cell_and_is_quoted(tools):
    fit = tools.fit(text=text(after=["Site Z,1,pending,3,4"]))
    assert fit["columns"] == NAMES
    assert "'pending' (row 13, price)" in warning(fit, "suspect_values")["message"]


def test_a_comma_that_reads_both_ways_is_asked_about(tools):
    table = "a;b\n1,234;2\n2,500;7\n3,125;4\n"
    assert "read.decimal" in tools.refusal("ambiguous_table", "fit", text=table)
    for mark, unit in (",", 1), (".", 1000):
        fit = tools.fit(text=table, read={"decimal": mark})
        assert fit["total_variance"] == pytest.approx(np.var([1.234 * unit, 2.5 * unit, 3.125 * unit], ddof=1) + 19 / 3)
    assert "read.decimal" in tools.refusal("ambiguous_table", "fit", text="a;b\n1.234;2\n950;7\n3.125;4\n")


@pytest.mark.parametrize("memory", [2**31, 2**21])
def test_types_hold_for_the_whole_file(folder, memory):
    """Only the last rows show the decimal mark, that `code` is text, and that `late` is numeric."""
    rng, n = np.random.default_rng(0), 30_000
    a, b, late = rng.integers(1001, 9999, n), rng.integers(0, 50, n).astype(float), rng.integers(0, 9, n).astype(float)
    b[-1], late[:600] = 0.5, np.nan
    cells = zip(a, b, late, strict=True)
    rows = [
        f"{x // 1000}.{x % 1000:03};{y:g};{'tbd' if z != z else int(z)};{i if i < 900 else f'k{i}'}".replace(
            "0.5;", "0,5;"
        )
        for i, (x, y, z) in enumerate(cells)
    ]
    tools = Tools(folder, memory)
    fit = tools.fit(path=tools.write("long.csv", "\n".join(["a;b;late;code", *rows])), missing="drop")
    assert fit["columns"] == ["a", "b", "late"]
    assert_allclose(fit["explained_variance"], reference(np.c_[a, b, late][600:])[0])


def test_an_accent_far_into_a_windows_file_is_read(tools):
    body = "".join(f"r{i},{i % 7},{i % 11}\n" for i in range(40_000))
    fit = tools.fit(path=tools.write("late.csv", f"name,a,b\n{body}Gabès,90,90\n".encode("cp1252")))
    assert tools.diagnose(model_id=fit["model_id"], checks=["outliers"])["outliers"]["rows"][0]["name"] == "Gabès"


def test_a_bare_label_with_a_space_among_spaces(tools):
    labels = [*"ABCDEFGHIJ", "New York", "Rio de Janeiro"]
    assert tools.fit(text=text(join=" ".join, labels=labels))["row_names"] == labels


@pytest.mark.parametrize(("other", "first"), [("0.5", 1234), ("0,5", 1.234)])
def test_other_columns_settle_a_comma_that_reads_both_ways(tools, other, first):
    fit = tools.fit(text=f"a;b\n1,234;{other}\n2,500;7\n3,125;4\n")
    assert tools.transform(model_id=fit["model_id"], mode="reconstruct")["reconstructed"][0] == pytest.approx(
        [first, 0.5]
    )


@pytest.mark.parametrize("sign", ["−", "€"])
def test_one_rare_sign_does_not_turn_utf8_into_windows_text(tools, sign):
    body = "".join(f"wine{i}\t{sign}{i * i}.5\t{i % 3}\n" for i in range(14))
    fit = tools.fit(path=tools.write("t.tsv", f"name\ta\tb\n{body}"))
    assert (fit["input"]["encoding"], fit["columns"]) == ("utf-8", ["a", "b"])


def test_numbers_with_units_are_not_dropped_in_silence(tools):
    fit = tools.fit(text="site,a,b,depth\nA,1,2,7.5 m\nB,2,1,80 cm\nC,4,4,3 m\n")
    assert warning(fit, "suspect_values")["columns"] == ["depth"]


def test_a_second_table_is_not_joined_in_silence(tools):
    assert "second table" in tools.refusal("ambiguous_table", "fit", text=text(after=["", *lines(names=list("wxyz"))]))
    assert "second table" in tools.refusal("ambiguous_table", "fit", text=text(after=["", "Annual means", *lines()]))
    fit = tools.fit(text=text(after=["", "Annual means", *lines()[:4]]))
    assert (fit["row_names"], "'Annual means'" in warning(fit, "suspect_values")["message"]) == (LABELS, True)


def test_quotes_in_labels(tools):
    labels = ['5" pipe', '"a, b"', '"two\nlines"', '"say ""x"""', *LABELS[4:]]
    assert tools.fit(text=text(labels=labels))["row_names"][:4] == ['5" pipe', "a, b", "two\nlines", 'say "x"']


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (bytes(range(256)) * 9, "binary"),
        (text()[:-15], "cut short"),
        (gzip.compress(text().encode())[:-30], "cut short"),
        (inserted(5, "Paris, Texas,1,2,3,4"), "Line 6 has 6 fields"),
        (inserted(5, '"Paris,1,2,3,4'), "never closed"),
        ("a b c\n1 2 3\n4 5\n6 7 9\n1 1 0\n", "Line 3 has 2 fields"),
        ("<!DOCTYPE html><html></html>", "web page"),
    ],
)
def test_unreadable_text_names_the_cause(tools, content, cause):
    assert cause in tools.refusal("unreadable_table", "fit", path=tools.write("table.csv", content))


def test_overrides(tools):
    table = tools.write("t.txt", "note!1!2\nα!β!γ\n1!2!none yet\n2!1!5\n4!4!7\n5!1!1\n".encode("iso8859-7"))
    read = {"delimiter": "!", "encoding": "iso8859-7", "header_row": 2, "missing_values": ["none yet"]}
    fit = tools.fit(path=table, read=read, missing="drop")
    assert (fit["columns"], fit["n_rows"], left_out(fit)) == (["α", "β", "γ"], 3, {})


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_random_tables_in_random_dialects_read_back(tools, data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    n, p = data.draw(st.integers(6, 30)), pick(2, 3, 5, 9, 450)
    values = np.round(planted(n, p, [2], data.draw(st.integers(0, 99))) * pick(1, 40, 5000), pick(1, 2, 4))
    delimiter, comma, form = pick(",", ";", "\t", "|"), pick(False, True), pick("{:.4f}", "{:,.4f}", "{:.10e}")
    labelled, titles = pick(False, True), pick([], [["Results 2021"], []])
    rows = [[(swap_marks if comma else str)(form.format(value)) for value in row] for row in values]
    rows = pick([], [[f"v {j}" for j in range(p)]]) + rows
    rows = [[f"é, {i}", *row] for i, row in enumerate(rows)] if labelled else rows
    saved = io.StringIO()
    writer = csv.writer(
        saved, delimiter=delimiter, quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL), lineterminator=pick("\n", "\r\n")
    )
    writer.writerows(titles + rows + pick([], [[], ["Source: own work"]]))
    fit = tools.fit(path=tools.write("t.csv", saved.getvalue().encode(pick("utf-8", "utf-8-sig", "cp1252", "utf-16"))))
    assert (fit["n_rows"], fit["n_columns"]) == (n, p)
    assert_allclose(fit["explained_variance"][:2], reference(values)[0][:2])


@pytest.mark.parametrize("letters", range(1, 11))
def test_a_long_header_of_quoted_names_is_read_wherever_a_sample_cuts_it(tools, letters):
    names = [f'"{name}"' for name in ["y" * letters, *(f"{length} nm" for length in range(900, 1700, 2))]]
    fit = tools.fit(text=csv_text(planted(12, 401, [9]).round(6), names))
    assert (fit["n_rows"], fit["n_columns"]) == (12, 401)


@pytest.mark.parametrize("above", ["", "Sales, by site\n", "Details{0}{0}Values\n"])
@pytest.mark.parametrize("mark", [";", "\t", "|"])
def test_one_column_of_decimal_commas_among_words(tools, mark, above):
    amounts = np.random.default_rng(0).uniform(1, 900, (8, 3)).round(2)
    rows = [[f"site {i}", "abc"[j], f"{value}".replace(".", ",")] for (i, j), value in np.ndenumerate(amounts)]
    text = above.format(mark) + "".join(mark.join(row) + "\n" for row in [["site", "product", "amount"], *rows])
    fit = tools.fit(text=text, pivot={"rows": ["site"], "columns": "product", "values": "amount"})
    assert fit["total_variance"] == pytest.approx(amounts.var(axis=0, ddof=1).sum())


def test_a_semicolon_in_every_label_is_no_delimiter(tools):
    text = "genes,count\n" + "".join(f"g{row};g{row + 1},{row * row}\n" for row in range(9))
    assert tools.inspect(text=text)["input"]["delimiter"] == ","


@pytest.mark.parametrize("title", ["", "Yields of the trial\n"])
@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_numbered_labels_are_not_cut_at_their_spaces(tools, mark, title):
    rows = [[f"Site {row % 3}", f"Plot {row % 4}", f"Rep {row % 2}", f"{row * row}.5"] for row in range(24)]
    text = title + "".join(mark.join(row) + "\n" for row in [["site", "plot", "rep", "yield"], *rows])
    assert [column["name"] for column in tools.inspect(text=text)["columns"]] == ["site", "plot", "rep", "yield"]


def test_decimal_commas_between_spaces_are_no_delimiter(tools):
    text = "name x y colour\n" + "".join(f"n{row} {row},5 {row * row},25 red\n" for row in range(9))
    assert [column["name"] for column in tools.inspect(text=text)["columns"]] == ["name", "x", "y", "colour"]


def test_aligned_columns_are_read_across_the_stretches_that_are_squeezed(tools, monkeypatch):
    monkeypatch.setattr("pca_server.tables.detect.dialects._SQUEEZED_BYTES", 30)
    text = "\n".join("".join(f"{cell:>12}" for cell in row) + "  " for row in [list("abcd"), *VALUES.tolist()])
    assert_allclose(tools.fit(path=tools.write("aligned.txt", text))["explained_variance"], reference(VALUES)[0], 1e-9)


@pytest.mark.parametrize("code", ["USD ", "kr.", "CHF"])
def test_a_currency_code_before_a_number_is_no_word(tools, code):
    text = "\n".join(lines(number=lambda value: f"{code}{value}"))
    assert_allclose(tools.fit(text=text)["explained_variance"], reference(VALUES)[0], 1e-9)
