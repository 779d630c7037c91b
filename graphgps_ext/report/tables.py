"""Rows of text as a table. Whatever a cell holds stays text."""

import re
from collections.abc import Sequence

from tabulate import tabulate

STYLES = {"terminal": "simple", "markdown": "github", "latex": "latex_raw"}
MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&$~]")
LATEX_SIGNS = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After a line break, these would be its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
)


def render(rows: Sequence[Sequence[str]], style: str) -> str:
    """Format rows as a table, of which the first is the header."""
    cells = [[escaped(" ".join(cell.split()), style) for cell in row] for row in rows]
    return tabulate(cells, "firstrow", STYLES[style], disable_numparse=True)


def escaped(text: str, style: str) -> str:
    if style == "markdown":
        return MARKDOWN_SIGNS.sub(r"\\\g<0>", text)
    return text.translate(LATEX_SIGNS) if style == "latex" else text
