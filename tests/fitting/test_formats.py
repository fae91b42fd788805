"""The same log gives the same priors in every format."""

import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import incentive_env as ie

# pandas calls its Excel reader in a way that the reader has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")

rng = np.random.default_rng(0)
item = np.arange(24).repeat(8)
# Ids that a careless reader would merge: as numbers, as dates, or as doubles.
IDS = ["007", "7", "7.0", "2024-01-01", "2024-1-1", *(str(2**60 + number) for number in range(19))]
LOG = pd.DataFrame(
    {
        "group": np.where(item % 2, "NA", "Café"),
        "item": np.array(IDS)[item // 2],
        "outcome": np.clip(np.round(2 * rng.normal(rng.normal(3, 1, 24)[item], 0.7)) / 2, 1, 5),
    }
)


def zstandard(path):
    with pa.output_stream(path) as stream:
        stream.write(LOG.to_csv(index=False).encode())


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["An export"]}).to_excel(book, sheet_name="notes")
        LOG.to_excel(book, sheet_name="log", startrow=3, startcol=1, index=False)


WRITERS = {
    **{f"log.csv{suffix}": lambda path: LOG.to_csv(path, index=False) for suffix in ("", ".gz", ".bz2", ".xz", ".zip")},
    "log.csv.zst": zstandard,
    "log.parquet": LOG.to_parquet,
    "typed.PARQUET": LOG.astype({"group": "category", "outcome": "float32"}).set_index("item").to_parquet,
    "log.xlsx": workbook,
    "log.jsonl": lambda path: LOG.to_json(path, orient="records", lines=True),
    "log.ndjson.gz": lambda path: LOG.to_json(path, orient="records", lines=True),
    "log.json": lambda path: LOG.to_json(path, orient="records"),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_priors(tmp_path, name):
    WRITERS[name](tmp_path / name)
    for options in ({"item": "item"}, {"threshold": 3}):
        fitted = ie.fit_priors(tmp_path / name, **options)
        assert fitted.priors == ie.fit_priors(LOG, **options).priors
        assert fitted.sizes == {"Café": (12, 96), "NA": (12, 96)}


@pytest.mark.parametrize("name", ["log.csv", "log.xlsx"])
def test_a_file_with_no_header_keeps_its_first_row(tmp_path, name):
    (LOG.to_csv if name == "log.csv" else LOG.to_excel)(tmp_path / name, header=False, index=False)
    assert ie.fit_priors(tmp_path / name, columns=list(LOG), item="item") == ie.fit_priors(LOG, item="item")
    with pytest.raises(ie.InputError, match="if there is no header, name every column with --columns"):
        ie.fit_priors(tmp_path / name, item="item")
    with pytest.raises(ie.InputError, match=r"--columns names 4 columns, but .* has 3"):
        ie.fit_priors(tmp_path / name, columns=[*LOG, "time"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.sav", b"$FL2\xff\x00", r"\.sav is none of the formats csv, parquet"),
        ("log.xml", b"<log>\n</log>", r"\.xml is none of the formats"),
        ("log.parquet", b"a,b\n1,2\n", "cannot be read as parquet"),
        ("log.xlsx", b"a,b\n1,2\n", "cannot be read as excel"),
        ("log.jsonl", b'{"group": 1}\n{"gro', "cannot be read as jsonl"),
        ("log.json", b'{"group": 1}\n{"group": 2}\n', "--format jsonl"),
        ("log.jsonl", b'{"group": [1], "item": 1, "outcome": 1}', "holds lists"),
        ("log.csv.gz", b"a,b\n1,2\n", "Not a gzipped file"),
        ("log.zip", b"a,b\n1,2\n", r"cannot be read as \.zip"),
    ],
)
def test_a_file_that_cannot_be_read_has_its_format_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ie.InputError, match=message):
        ie.fit_priors(tmp_path / name, item="item")


def test_among_several_tables_none_is_picked_silently(tmp_path):
    with pd.ExcelWriter(tmp_path / "log.xlsx") as book, zipfile.ZipFile(tmp_path / "log.zip", "w") as archive:
        for year, rows in (("2023", LOG[:50]), ("2024", LOG)):
            rows.to_excel(book, sheet_name=year)
            archive.writestr(f"{year}.csv", rows.to_csv())
    with pytest.raises(ie.InputError, match="'2023', '2024' all have these columns"):
        ie.fit_priors(tmp_path / "log.xlsx", item="item")
    assert (
        ie.fit_priors(tmp_path / "log.xlsx", item="item", sheet="2024").priors == ie.fit_priors(LOG, item="item").priors
    )
    with pytest.raises(ie.InputError, match="has 2 files"):
        ie.fit_priors(tmp_path / "log.zip", item="item")


def test_long_ids_that_became_doubles_are_refused(tmp_path):
    LOG.assign(item=2**60 + item).to_excel(tmp_path / "log.xlsx")
    with pytest.raises(ie.InputError, match=r"row 2, column 'item'.*an id that was rounded"):
        ie.fit_priors(tmp_path / "log.xlsx", item="item")
    with pytest.raises(ie.InputError, match="an id that was rounded"):
        ie.fit_priors(LOG.assign(item=2.0**60 + item), item="item")
    assert ie.fit_priors(LOG.assign(item=1e14 + item), item="item").priors == ie.fit_priors(LOG, item="item").priors
