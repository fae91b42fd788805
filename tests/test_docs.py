"""Every snippet in the manual runs, every printout is real, and every link in it leads somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from incentive_env.cli.main import make_parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@by_page
def test_snippets_run(page, tmp_path, monkeypatch, run_cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INCENTIVE_ENV_CACHE", str(tmp_path))
    names, done = {"__name__": "snippet"}, None
    for language, code in re.findall(
        r"^```(python|bash|text)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "text":
            assert " ".join(code.split()) in " ".join(done.out.split())
        else:
            for command in re.findall(r"incentive-env (.*)", code):
                arguments = shlex.split(command, comments=True)
                if re.search(r"#.*minute", command):
                    assert make_parser().parse_args(arguments).run
                else:
                    done = run_cli(*arguments)
                    assert done.status == 0, done.err


@by_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
