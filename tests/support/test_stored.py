import json

import pytest

from incentive_env.support.errors import InputError
from incentive_env.support.stored import RELEASE, FileFormat

NOTES = FileFormat(
    "notes",
    [lambda old: old | {"lines": [old["text"]]}, lambda old: old | {"count": len(old["lines"])}],
    renamed={"version": "format_version"},
)


def test_a_file_reads_back_under_its_header(tmp_path):
    NOTES.write({"count": 0}, tmp_path / "notes.json")
    with NOTES.read(tmp_path / "notes.json") as document:
        assert document == {"format": "incentive-env notes", "format_version": 3, "release": RELEASE, "count": 0}


def test_each_version_takes_only_the_later_migrations():
    first = NOTES.unwrap({"format": NOTES.name, "version": 1, "text": "a"})
    second = NOTES.unwrap({"format": NOTES.name, "format_version": 2, "lines": ["a", "b"]})
    assert (first["count"], second["count"], first["format_version"]) == (1, 2, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("{", "damaged"),
        ("[]", "not a notes file"),
        (json.dumps({"format": NOTES.name, "format_version": 4}), "reads up to 3: upgrade"),
        (json.dumps({"format": NOTES.name, "format_version": 0}), "format_version must be"),
        (json.dumps({"format": NOTES.name, "format_version": 1}), "damaged"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, cause):
    path = tmp_path / "mine.json"
    if text is not None:
        path.write_text(text)
    with pytest.raises(InputError, match=f"mine.json: .*{cause}"), NOTES.read(path):
        pass
