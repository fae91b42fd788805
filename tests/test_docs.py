"""Every snippet in the manual runs, every printout is real, and every link in it leads somewhere."""

import re
import shlex
from pathlib import Path

import pytest

import incentive_env as ie
from incentive_env.cli.main import make_parser

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
by_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    """Each fenced block, as (language, text)."""
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@by_page
def test_snippets_run(page, tmp_path, monkeypatch, run_cli, capsys):
    """A `text` block shows part of what the block before it printed. A command that takes minutes is only parsed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INCENTIVE_ENV_CACHE", str(tmp_path))
    monkeypatch.setenv("COLUMNS", "100")
    names, printed = {"__name__": "snippet"}, ""
    for language, code in blocks(page):
        if language == "python":
            capsys.readouterr()
            exec(compile(code, page.name, "exec"), names)
            printed = capsys.readouterr().out
        elif language == "text":
            assert " ".join(code.split()) in " ".join(printed.split()), printed
        elif language == "toml" and re.search(r"^horizon = ", code, re.MULTILINE):
            Path("snippet.toml").write_text(code, "utf-8")
            assert ie.load_scenario("snippet.toml").num_arms > 1
        elif language == "bash":
            for command in re.findall(r"incentive-env (.*)", code):
                arguments = shlex.split(command, comments=True)
                if re.search(r"#.*minute", command):
                    assert make_parser().parse_args(arguments).run
                else:
                    done = run_cli(*arguments)
                    assert done.status == 0, done.err
                    printed = done.out


@by_page
def test_commands_use_double_quotes(page):
    """cmd.exe passes single quotes on as they are. Inside double quotes they are harmless."""
    in_blocks = [line for language, code in blocks(page) if language == "bash" for line in code.splitlines()]
    in_prose = re.findall(r"`((?:incentive-env|pip|python|--[a-z][\w-]*) [^`\n]*)`", page.read_text("utf-8"))
    assert [command for command in in_blocks + in_prose if "'" in re.sub(r'"[^"]*"|#.*', "", command)] == []


@by_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
