import io
import re

import pandas as pd
import pytest

import incentive_env as ie
from incentive_env.fitting.fit import FitWarning

# Each count of successes from 0 to 5 is equally common, so the prior is uniform.
EVENTS = "group,item,rating\n" + "".join(
    f"Café,i{item},{4.5 if trial < item % 6 else 3.5}\n" for item in range(12) for trial in range(5)
)
ITEMS = "group,successes,trials\n" + "".join(f"a,{successes},2000\n" for successes in (50, 400, 900, 1200, 1500, 1850))
BINARY = EVENTS.replace("4.5", "1").replace("3.5", "0")
RATINGS = {"outcome": "rating", "threshold": 4}
UNIFORM = {"Café": "beta(1,1)"}


@pytest.fixture
def fit(tmp_path):
    def run(content, name="log.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return texts(ie.fit_priors(tmp_path / name, **options))

    return run


def texts(fitted):
    return {name: prior.text for name, prior in fitted.priors.items()}


def thousands(text, mark):
    return re.sub(r"(\d)(\d{3})\b", rf"\1{mark}\2", text)


SAVED = {
    "clean": EVENTS,
    "semicolons and decimal commas": EVENTS.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d)\.5", r'"\1,5"', EVENTS),
    "tabs": EVENTS.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + EVENTS.replace("\n", "\r\n"),
    "CR": EVENTS.replace("\n", "\r"),
    "blank rows": EVENTS.replace("\n", "\n\n  \n,,\n"),
    "headers": EVENTS.replace("group,item,rating", " Group ,ITEM, Rating"),
    "title": 'Ratings, by "group\n\nExported;2024;a;b\n' + EVENTS,
    "spaces": EVENTS.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', EVENTS),
    "a comment over two lines": EVENTS.replace("5\n", '5,"a,\nb"\n').replace("rating", "rating,comment"),
    "a comment with a list": EVENTS.replace("5\n", '5,"Sizes:\n1, 2, 3, 4"\n').replace("rating", "rating,comment"),
    "ids with other spaces": EVENTS.replace(",i", ",i ").replace("i tem", "item").replace("i 1", "i\u00a01", 2),
    "ids with invisible marks": EVENTS.replace(",i1", ",i\u200b1", 2),
    "no last line end": EVENTS.strip(),
    "one decomposed accent": EVENTS.replace("é", "e\u0301", 1),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(fit, form):
    assert fit(SAVED[form], **RATINGS) == UNIFORM


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("Yes", "no"), ("TRUE", "FALSE"), ("1.0", "0.0")])
def test_outcomes_in_words(fit, yes, no):
    assert fit(EVENTS.replace("4.5", yes).replace("3.5", no), outcome="rating") == UNIFORM


def test_no_header_and_a_separator_at_the_end_of_each_line(fit):
    text = EVENTS.split("\n", 1)[1].replace("\n", ",\n")
    assert fit(text, columns="group,item,rating", **RATINGS) == UNIFORM


def test_the_threshold_itself_is_a_success(fit):
    assert fit(EVENTS, outcome="rating", threshold=4.5) == UNIFORM


def test_other_encodings(fit):
    assert fit(EVENTS.encode("cp1252"), encoding="cp1252", **RATINGS) == UNIFORM
    with pytest.raises(ie.InputError, match="--encoding cp1252"):
        fit(EVENTS.encode("cp1252"), **RATINGS)


@pytest.mark.parametrize("mark", [",", ".", "\u00a0", "'"])
def test_thousands_marks_in_counts(fit, mark):
    assert fit(thousands(ITEMS.replace(",", ";"), mark).replace(f"2{mark}000", "2000")) == fit(ITEMS)


def test_an_ambiguous_number_is_not_guessed(fit):
    text = thousands(ITEMS.replace(",", ";"), ".")
    with pytest.raises(ie.InputError, match=r"row 2, column 'trials': '2.000' .* --decimal"):
        fit(text)
    assert fit(text, decimal=",") == fit(ITEMS)


def test_a_missing_rating_is_left_out_and_said_so(fit):
    with pytest.warns(FitWarning, match="left out 2 rows with no value for 'rating', from row 62"):
        assert fit(EVENTS + "Café,i0,\nCafé,i1,N/A\n", **RATINGS) == UNIFORM


@pytest.mark.parametrize("missing", ["NULL", "\\N", "#N/A", "nan"])
@pytest.mark.parametrize(("row", "column"), [("Café,{},4.5\n", "item"), ("{},i0,4.5\n", "group")])
def test_a_missing_id_is_left_out_like_a_blank(fit, missing, row, column):
    with pytest.warns(FitWarning, match=f"left out 9 rows with no value for '{column}', from row 62"):
        assert fit(EVENTS + row.format(missing) * 9, **RATINGS) == UNIFORM


@pytest.mark.parametrize("separator", "\t,")
@pytest.mark.parametrize("review_at", [0, 2, 3])
@pytest.mark.parametrize(("later_row", "later_review"), [(40, 'a 9" shade'), (40, 'about 9"'), (8, 'about 9"')])
def test_stray_quotation_marks_swallow_no_rows(fit, separator, review_at, later_row, later_review):
    reviews = {0: "review", 7: '"Bright enough', later_row: later_review}
    rows = [line.split(",") for line in EVENTS.splitlines()]
    for number, cells in enumerate(rows):
        cells.insert(review_at, reviews.get(number, "fine"))
    text = "".join(separator.join(cells) + "\n" for cells in rows)
    with pytest.raises(ie.InputError, match=r"row 8 has a quotation mark .* --no-quotes"):
        fit(text, **RATINGS)
    assert fit(text, quotes=False, **RATINGS) == UNIFORM


def test_a_cell_that_really_quotes_a_row(fit):
    text = EVENTS.replace("\n", ",\n").replace("3.5,", '3.5,"I meant\nCafé,i0,4.5,"', 1)
    assert fit(text, quotes=True, **RATINGS) == UNIFORM


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "it is empty"),
        ("group,successes,trials\n", {}, "no rows of data"),
        (ITEMS.replace("trials", "trails"), {}, "unknown column 'trials' .did you mean 'trails'"),
        (ITEMS.replace("trials", "trials,trials"), {}, "2 columns are called 'trials'"),
        ("Title\n" + ITEMS + "\n \na,x,5\n", {}, "row 11, column 'successes': 'x' is not a number"),
        (ITEMS + "a,6,5\n", {}, "'6' is more than the trials"),
        (ITEMS + "a,-1,5\n", {}, "'-1' is not a count"),
        (ITEMS + "a,1.125,5000\n", {}, "'1.125' is not a count"),
        (ITEMS + "a,1,1e999\n", {}, "'1e999' is not a number"),
        (ITEMS + "a,,5\n", {}, "is missing: write 0"),
        (ITEMS + "a,5900,12000\n", {}, "total of its other rows"),
        (ITEMS + "A,1,5\n", {}, "'a' and 'A' could be one group"),
        (ITEMS + "a,b,1,5\n", {}, "row 8 has 4 cells where the header has 3"),
        (ITEMS.replace(",2000", ',"2000', 1), {}, "in row 2, a quotation mark .* never closed"),
        (EVENTS, {"outcome": "rating", "family": "beta"}, "--threshold"),
        (BINARY + "Café,i0,11\n", {"outcome": "rating"}, "row 62.*'11' is not 0 or 1.*--family normal"),
        (EVENTS + "Café,i0,yes\n", {"outcome": "rating"}, "'yes' is a word, but row 2"),
        (EVENTS.replace("i1,", "1.23457E+15,"), RATINGS, "an id that was rounded"),
        (EVENTS.replace("é", "\u200bé", 1), RATINGS, "could be one group"),
        (ITEMS, {"family": "normal"}, "need the ratings themselves"),
        (EVENTS + "Café,i0,yes\n", RATINGS, "'yes' is not a number to compare"),
        (EVENTS + 'Café,i0,"4,5"\n', RATINGS, "'4,5' has a decimal comma, but .* '3.5' has a decimal point"),
        (EVENTS, {"trials": "item", **RATINGS}, "not both"),
        (EVENTS, {"outcome": "rating", "threshold": 6}, "no group could be fitted.*every trial is a failure"),
    ],
)
def test_a_fault_is_named(fit, text, options, message):
    with pytest.raises(ie.InputError, match=message):
        fit(text, **options)


def test_a_dataframe_gives_the_files_result_and_is_left_alone():
    events = pd.read_csv(io.StringIO(EVENTS))
    before = events.copy()
    assert texts(ie.fit_priors(events, **RATINGS)) == UNIFORM
    assert events.equals(before)
    events = events.assign(liked=events["rating"] >= 4).astype({"group": "category", "liked": "boolean"})
    assert texts(ie.fit_priors(events, outcome="liked")) == UNIFORM
    totals = events.groupby(["group", "item"], observed=True)["liked"].agg(successes="sum", trials="size")
    assert texts(ie.fit_priors(totals)) == UNIFORM
    daily = events.assign(successes=events["liked"].astype(int), trials=1)
    assert texts(ie.fit_priors(daily, successes="successes", item="item")) == UNIFORM


def test_groups_keep_their_names_and_their_own_items(fit):
    header, rows = EVENTS.split("\n", 1)
    text = header + "\n" + "".join(rows.replace("Café", name) for name in ("NA", "10", "007", "9"))
    assert list(fit(text, **RATINGS).items()) == [(name, "beta(1,1)") for name in ("007", "9", "10", "NA")]


def test_a_gap_in_numbered_groups_does_not_rename_them():
    events = pd.read_csv(io.StringIO(EVENTS.replace("Café", "2") + ",i0,4.5\n"))
    with pytest.warns(FitWarning, match="no value for 'group'"):
        assert texts(ie.fit_priors(events, **RATINGS)) == {"2": "beta(1,1)"}
