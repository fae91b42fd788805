"""Findings for a terminal, and as a Markdown page with its figures."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike
from typing import Any

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from incentive_env.claims.finding import Finding

FORMAT_VERSION = 1
PAGE, DATA = "claims.md", "claims.json"
_INTRODUCTION = """# The paper's claims

This page puts to the test eleven claims of Sellke and Slivkins, *The Price of Incentivizing Exploration* (arXiv
2002.00558), restated from the authors' summary. The algorithms are this package's construction of their outline. Two
more results, marked as beyond the paper, are about models that it does not cover.

Arm j has the unknown mean mu_j, and a *world* is one draw of all the means. A policy is *BIC* if agents who know it
always do best to obey it. A *margin* is how much more an agent expects from the recommended arm than from another, and
a *gain* is a margin times the chance of that recommendation. The package's page on theory explains the other terms.

Each verdict is computed from the numbers shown. A finite computation illustrates a claim about growth, and does not
prove it. The test is the slope on logarithmic axes: as the size doubles, a polynomial's slope settles, while an
exponential's doubles.

This command writes this page, its figures, and their numbers as JSON. `--claim N` picks single claims.

```bash
incentive-env reproduce --out claims  # about 1 minute
```
"""


def figure_name(number: int) -> str:
    return f"figures/claims/{number:02}.png"


def summary(findings: Mapping[int, Finding]) -> dict[str, Any]:
    """Strict JSON."""
    claims = [{"number": number, "verdict": found.verdict, **asdict(found)} for number, found in findings.items()]
    return {"format_version": FORMAT_VERSION, "claims": json.loads(json.dumps(claims, default=list))}


def view(number: int, finding: Finding) -> RenderableType:
    table = Table(*(Column(Text(header), overflow="fold") for header in finding.headers), box=None, pad_edge=False)
    for row in finding.cells():
        table.add_row(*map(Text, row))
    heading = Text.assemble(
        (f"{number}. {finding.heading}: ", "bold"), (finding.verdict, "green" if finding.shown else "red")
    )
    words = Text(f"{finding.evidence} {finding.caveat}".strip())
    return Group(heading, Text(finding.claim, "dim"), Text(), table, Text(), words, Text())


def markdown(findings: Mapping[int, Finding]) -> str:
    overview = [[str(number), found.heading, found.verdict] for number, found in findings.items()]
    parts = [_INTRODUCTION.strip(), _table(["", "Claim", "Verdict"], overview)]
    for number, found in findings.items():
        parts += [
            f"## {number}. {found.heading}",
            f"> {found.claim}",
            f"**{found.verdict.capitalize()}.** {found.evidence}",
        ]
        parts += [found.caveat] * bool(found.caveat)
        parts += [f"![{found.title}]({figure_name(number)})"] * bool(found.panels)
        parts.append(_table(list(found.headers), found.cells()))
    return "\n\n".join(parts) + "\n"


def _table(headers: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headers, ["---"] * len(headers), *rows))


def save(findings: Mapping[int, Finding], folder: str | PathLike[str]) -> None:
    from incentive_env.claims.drawing import draw
    from incentive_env.reporting.folder import saving

    drawn = {figure_name(number): found.panels for number, found in findings.items() if found.panels}
    with saving(folder, (PAGE, DATA, *drawn)) as paths:
        paths[PAGE].write_text(markdown(findings), encoding="utf-8")
        paths[DATA].write_text(json.dumps(summary(findings), indent=2, allow_nan=False), encoding="utf-8")
        for name, panels in drawn.items():
            paths[name].write_bytes(draw(panels))
