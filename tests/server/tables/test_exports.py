"""Look-alikes of what survey tools, pipelines, statistical offices and instruments export."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.clients import FIXTURES, Tools, alarms, left_out, warning
from tests.tables import csv_text, planted, reference

LFQ = {"transpose": True, "rows": ["LFQ*"], "where": "Reverse IS NULL"}
# The arguments; and rows, columns and the first fraction, standardised.
READINGS = [
    ("likert_parentheses.csv", {}, (20, 4, 0.847772)),
    ("qualtrics.csv", {}, (15, 4, 0.824326)),
    ("featurecounts.txt", {"transpose": True}, (6, 20, 0.485427)),
    ("maxquant.txt", LFQ, (6, 19, 0.509472)),
    ("otu_table.tsv", {"transpose": True}, (6, 20, 0.485427)),
    ("metaboanalyst_columns.csv", {"transpose": True}, (6, 20, 0.485427)),
    ("detection_limits.csv", {}, (20, 3, 0.944510)),
    ("eurostat_flags.tsv", {}, (10, 4, 0.897929)),
    ("fredmd.csv", {}, (20, 3, 0.723015)),
    ("fama_french.csv", {}, (12, 3, 0.890882)),
    ("met_office.txt", {"missing": "drop"}, (11, 3, 0.828411)),
    ("nominal.arff", {}, (18, 3, 0.601430)),
    ("gbk.csv", {"read": {"encoding": "gbk"}}, (8, 3, 0.951447)),
    ("shift_jis.csv", {"read": {"encoding": "shift_jis"}}, (8, 3, 0.951447)),
    ("spss.sav", {}, (10, 3, 0.676760)),
    ("stata.dta", {}, (10, 3, 0.676760)),
    ("html_table.xls", {}, (10, 3, 0.676760)),
]
# The warning whose fix leads to the reading.
FIXES = [
    ("otu_table.tsv", {}, "wrong_shape", (6, 20, 0.485427)),
    ("featurecounts.txt", {}, "wrong_shape", (6, 20, 0.485427)),
    ("metaboanalyst_columns.csv", {}, "wrong_shape", (6, 20, 0.485427)),
    ("correlation_matrix.csv", {}, "wrong_shape", (0, 4, 0.550055)),
    ("headerless_id_class.data", {}, "suspect_values", (24, 4, 0.860737)),
    ("maxquant.txt", {"transpose": True, "where": "Reverse IS NULL"}, "suspect_values", (6, 19, 0.509472)),
]
X = np.round(planted(30, 4, [3, 2]) + 10, 2)


@pytest.fixture
def exports(folder):
    return Tools(folder, allow=[FIXTURES / "exports"])


def reading(fit):
    return fit["n_rows"], fit["n_columns"], round(fit["explained_variance_ratio"][0], 6)


@pytest.mark.parametrize(("name", "arguments", "expected"), READINGS)
def test_reads_as_meant_and_again_by_its_stored_plan(exports, folder, monkeypatch, name, arguments, expected):
    fit = exports.fit(path=name, scale="standard", **arguments)
    assert (reading(fit), warning(fit, "wrong_shape")) == (expected, None)

    def guess(*arguments, **options):
        raise AssertionError("a stored model's table was guessed at")

    for place in (
        "read.delimited.find_dialect",
        "read.delimited.find_outline",
        "read.laid_out.find_outline",
        "read.text_stream.find_encoding",
        "read.text_body.header_after_gap",
        "detect.columns.ColumnJudge.with_keys",
        "shape.totals._find_totals",
        "shape.transposition._turning",
    ):
        monkeypatch.setattr(f"pca_server.tables.{place}", guess)
    later = Tools(folder, allow=[FIXTURES / "exports"]).transform(model_id=fit["model_id"])
    assert (later["row_names"], later["scores"]) == (fit["row_names"], fit["scores"])


@pytest.mark.parametrize(("name", "arguments", "code", "expected"), FIXES)
def test_a_warnings_fix_leads_to_the_table_that_is_meant(exports, name, arguments, code, expected):
    arguments = {"path": name, "scale": "standard", **arguments}
    fixed = exports.fit(**{**arguments, **warning(exports.fit(**arguments), code)["fix"]})
    assert (reading(fixed), alarms(fixed) & {"wrong_shape", "suspect_values"}) == (expected, set())


@pytest.mark.parametrize(
    ("name", "code", "cause"),
    [
        ("forms_colon.csv", "no_numeric_columns", "'Do you cycle?'"),
        ("gbk.csv", "unreadable_table", "read.encoding"),
        ("shift_jis.csv", "unreadable_table", "read.encoding"),
        ("r.rds", "unreadable_table", "write.csv(readRDS"),
    ],
)
def test_refusals_name_the_cause(exports, name, code, cause):
    assert cause in exports.refusal(code, "fit", path=name)


def test_a_survey_is_its_answers(exports):
    fit = exports.fit(path="qualtrics.csv")
    assert (fit["columns"], fit["row_names"][0]) == (["Q1", "Q2", "Q3", "Q3_2"], "R_25ceb50")
    assert left_out(fit)["metadata"] == ["Duration (in seconds)", "LocationLatitude", "LocationLongitude"]


def test_answers_in_brackets_are_positive_unless_the_caller_says(exports):
    for read, signs in ({}, {1}), ({"brackets": "negative"}, {1, -1}):
        fit = exports.fit(path="likert_parentheses_plain.csv", scale="standard", read=read)
        assert set(np.sign(fit["components"][0])) == signs


def test_a_second_row_of_the_header_becomes_a_category(exports):
    fit = exports.fit(path="metaboanalyst_columns.csv", transpose=True, scale="standard")
    levels = exports.describe(model_id=fit["model_id"])["categories"]
    assert [(each["column"], each["level"], each["count"]) for each in levels] == [("Label", "a", 3), ("Label", "b", 3)]


@pytest.mark.parametrize(
    ("name", "arguments", "words", "fix"),
    [
        ("zeros_for_missing.csv", {}, "0 in 'P0'", {"read": {"missing_values": ["0"]}}),
        ("spectra_outcome.csv", {}, "'Brix'", {"exclude": ["Brix"]}),
        ("spectra_outcome.csv", {"preprocess": "snv"}, "'Brix'", {"exclude": ["Brix"]}),
        ("detection_limits.csv", {}, "half of the limit", None),
        ("fredmd.csv", {}, "'Transform:, 5, 2, 5'", {"read": {"keep_notes": True}}),
        ("fama_french.csv", {}, "read.header_row=18", None),
    ],
)
def test_what_could_change_the_answer_is_named(exports, name, arguments, words, fix):
    found = warning(exports.fit(path=name, **arguments), "suspect_values")
    assert (words in found["message"], found["severity"], found.get("fix")) == (True, "warning", fix)


def test_the_other_table_of_a_file_can_be_had(exports):
    fit = exports.fit(path="fama_french.csv", read={"header_row": 18})
    assert_allclose(fit["explained_variance"], reference([[21.5, -14.2, 9.9], [-18.1, 25, 12.3]])[0][:1])
    turned = exports.fit(path="fama_french.csv", read={"header_row": 18}, transpose=True)
    assert (turned["input"]["columns_read"], warning(turned, "suspect_values")) == (3, None)
    assert exports.fit(path="fama_french.csv", read={"last_row": 9})["n_rows"] == 6


def test_zeros_that_stand_for_missing_do_not_take_real_ones_with_them(tools):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(72, 9, 200).round(), rng.normal(30, 5, 200).round(1), rng.poisson(2, 200)]
    x[:9, 0] = 0
    arguments = {"text": csv_text(x, ["blood pressure", "bmi", "births"]), "scale": "standard"}
    fixed = tools.fit(**arguments, **warning(tools.fit(**arguments), "suspect_values")["fix"])
    assert_allclose(fixed["explained_variance"], reference(x[9:], "standard")[0])


def rows(separator=",", change=lambda row, cells: cells):
    return [separator.join(change(row, [f"{value:.2f}" for value in values])) for row, values in enumerate(X)]


def flagged(mark):
    return ["a,b,c,d", *rows(change=lambda row, cells: [cell + mark * (row % 3 == 0) for cell in cells])]


PROSE = '"' + "\n".join(["First, a remark.", "", "Then, more", *["and on"] * 22]) + '"'
LAYOUTS = {
    **{f"flag {mark}": flagged(mark) for mark in (" e", "*", " (p)", "[x]", "¹", " †")},
    "names and units as comments": ["#a b c d", "#m m m/s hPa", *rows(" ")],
    "a marked line of names": ["~Curves", "~A a b c d", *rows(" ")],
    "pages of comment": [*(f'@ s{n} legend "x"' for n in range(900)), "a b c d", *rows(" ")],
    "a date and a time under one name": [
        "a b c d UTC",
        *(f"{row} 2024-01-02 10:{n:02}" for n, row in enumerate(rows(" "))),
    ],
    "remarks after the rows": ["a b c d", *(row + "  Provisional" * (n > 25) for n, row in enumerate(rows(" ")))],
    "a year and a month": ["yr,mo,a,b,c,d", *(f"{2000 + n // 12},{n % 12 + 1},{row}" for n, row in enumerate(rows()))],
    "a long quoted field": ["note,a,b,c,d", *(f"{PROSE if n == 9 else ''},{row}" for n, row in enumerate(rows()))],
    "saved twice by R": ['"","X",a,b,c,d', *(f'"{n + 1}",{61617 + n * n},{row}' for n, row in enumerate(rows()))],
    "a household's key": ["hhid,a,b,c,d", *(f"{100_000 + n * 7919 % 9973},{row}" for n, row in enumerate(rows()))],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_stands_around_the_numbers_leaves_them_as_they_are(tools, layout):
    fit = tools.fit(path=tools.write("t.txt", "\n".join(LAYOUTS[layout]) + "\n"))
    assert (fit["columns"], fit["n_rows"]) == (list("abcd"), 30)
    assert_allclose(fit["explained_variance"], reference(X)[0])


def test_a_line_of_comment_is_no_header_for_having_the_right_length(tools):
    comments = ["# soak: depth = five", *(f"# setting_{name} = on" for name in "uvwxyz"), "*END*"]
    fit = tools.fit(text="\n".join([*comments, *(f"{row} 1.5" for row in rows(" "))]), scale="standard")
    assert (fit["columns"], fit["n_rows"]) == (["x1", "x2", "x3", "x4"], 30)


@pytest.mark.parametrize("cells", [["3 k", "4 m", "5"], ["<18", "18-25", ">65"], ["1. North", "2. South", "3. East"]])
def test_units_and_classes_are_no_flags(tools, cells):
    fit = tools.fit(text="\n".join(["e,a,b,c,d", *(f"{cells[n % 3]},{row}" for n, row in enumerate(rows()))]))
    assert fit["columns"] == list("abcd")


def test_a_clock_among_the_measurements_is_named(tools):
    times = np.cumsum(np.random.default_rng(0).uniform(0.3, 0.4, 30))
    fit = tools.fit(text=csv_text(np.c_[times, X], ["Time [s]", *"abcd"]), scale="standard")
    assert warning(fit, "suspect_values")["fix"] == {"exclude": ["Time [s]"]}


def test_one_column_of_decimal_commas(tools):
    assert tools.fit(text="height\n1,5\n1,75\n2,25\n")["total_variance"] == pytest.approx(
        np.var([1.5, 1.75, 2.25], ddof=1)
    )
    doubtful = "height\n1,5\n3,75\n2,25\n"
    assert "read.decimal" in tools.refusal("ambiguous_table", "fit", text=doubtful)
    assert tools.fit(text=doubtful, read={"decimal": ","})["total_variance"] == pytest.approx(1.3125)
    assert tools.fit(text=doubtful, read={"delimiter": ","})["n_columns"] == 2


@pytest.mark.parametrize("name", ["Côté", "Größe", "Temp (°C)", "µg/m³", "informação"])
def test_western_text_is_read_and_shown(tools, name):
    fit = tools.fit(path=tools.write("t.csv", csv_text(X, [name, *"bcd"]).encode("cp1252")))
    assert fit["input"]["decoded_names"] == [name]


@pytest.mark.parametrize(("name", "encoding"), [("销售额", "gbk"), ("Население", "cp1251"), ("売上", "shift_jis")])
def test_one_foreign_name_over_many_numbers_is_not_garbled(tools, name, encoding):
    path = tools.write("t.csv", csv_text(planted(3000, 4, [3]), [name, *"bcd"]).encode(encoding))
    assert "read.encoding" in tools.refusal("unreadable_table", "fit", path=path)
