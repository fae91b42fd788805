"""MkDocs hooks, for two things that the site needs and the pages on their own do not."""

import importlib
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parent.parent
LINK_TO_SOURCE = re.compile(r"\]\(\.\./([\w./-]+)\)")
REST_OF_MODULE = re.compile(r"<!-- the rest of ([\w.]+) -->")


def on_files(files, config):
    """Adds a page for each example or benchmark that a page links to, since those lie outside docs/."""
    linked = {path for page in files.documentation_pages() for path in LINK_TO_SOURCE.findall(page.content_string)}
    for path in sorted(linked):
        text = (ROOT / path).read_text(encoding="utf-8")
        content = f"# {path}\n\n````{Path(path).suffix[1:]}\n{text}````\n"
        files.append(File.generated(config, f"source/{path}.md", content=content, inclusion=InclusionLevel.NOT_IN_NAV))
    return files


def on_page_markdown(markdown, **_):
    """Points such links at those pages, and completes the API reference, whose modules list their names lazily."""

    def unlisted(marker):
        listed = re.findall(r"^::: \S+\.(\w+)$", markdown, re.MULTILINE)
        names = importlib.import_module(marker[1]).__all__
        return "\n".join(f"::: {marker[1]}.{name}" for name in names if name not in [*listed, "theory"])

    return REST_OF_MODULE.sub(unlisted, LINK_TO_SOURCE.sub(r"](source/\1.md)", markdown))
