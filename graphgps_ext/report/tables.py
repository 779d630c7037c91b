"""Rows of text as a table. Whatever a cell holds stays text."""

import re
import unicodedata
from collections.abc import Sequence

from tabulate import tabulate

MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&$~]")
LATEX_SIGNS = {sign: f"\\{sign}" for sign in "&%$#_{}"}
LATEX_SIGNS |= {sign: f"{{{sign}}}" for sign in "[]*"}  # After a line break, these are its options.
LATEX_SIGNS |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX_SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
LATEX_SIGNS |= {"±": r"$\pm$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "λ": r"$\lambda$"}
LATEX_SIGNS |= {
    letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$"
    for letter in "αβγδεζηθκμνξπρστφχψω"
}
LATIN = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ×"  # which every LaTeX can set
# Inside a document `\@nodocument` is `\relax`, so there the file is only its table.
LATEX_START = r"""% Compile this as it is, or \input it into a paper that loads booktabs.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\aftertable{}\else
\documentclass{article}\usepackage{booktabs}\usepackage[paper=a3paper,landscape]{geometry}
\def\aftertable{\end{document}}\begin{document}\pagestyle{empty}\fi"""


class Bold(str):
    """The text of a cell that stands out."""


def render(
    rows: Sequence[Sequence[str]], style: str, groups: Sequence[tuple[str, int]] = ()
) -> str:
    """Format rows as a table, of which the first is the header.

    `groups` are titles above the header, each with the number of columns that it spans.
    """
    if style == "latex":
        return latex_table(rows, groups)
    header, *cells = [[formatted(cell, style) for cell in row] for row in rows]
    start = 0
    for title, span in groups:
        header[start] = f"{formatted(title, style)} {header[start]}".strip()
        start += span
    return tabulate(
        cells, header, "github" if style == "markdown" else "simple", disable_numparse=True
    )


def latex_table(rows: Sequence[Sequence[str]], groups: Sequence[tuple[str, int]]) -> str:
    header, *body = (" & ".join(formatted(cell, "latex") for cell in row) + r" \\" for row in rows)
    titles, rules, start = [], "", 1
    for title, span in groups:
        titles.append(rf"\multicolumn{{{span}}}{{c}}{{{formatted(title, 'latex')}}}")
        rules += rf"\cmidrule(lr){{{start}-{start + span - 1}}}" * bool(title)
        start += span
    above = [" & ".join(titles) + r" \\", rules] if groups else []
    columns = "l" + ("r" if groups else "l") * (len(rows[0]) - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", *above, header, r"\midrule", *body]
    return "\n".join([LATEX_START, *lines, r"\bottomrule", r"\end{tabular}\aftertable", ""])


def formatted(cell: str, style: str) -> str:
    text = " ".join(cell.split())
    if style == "markdown":
        text = MARKDOWN_SIGNS.sub(r"\\\g<0>", text)
    elif style == "latex":
        text = "".join(map(latex_letter, unicodedata.normalize("NFC", text)))
    marks = {"markdown": "**{}**", "latex": r"\textbf{{{}}}", "terminal": "{} *"}
    return marks[style].format(text) if isinstance(cell, Bold) else text


def latex_letter(letter: str) -> str:
    """Escape a letter. One that needs a further package is given by its number in Unicode."""
    is_plain = " " <= letter <= "~" or letter in LATIN
    return LATEX_SIGNS.get(letter, letter if is_plain else f"(U+{ord(letter):04X})")
