"""A table for a paper. One that is too wide or too long for a page goes on in further floats."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from wm_bench.report.entries import Entry, values_of
from wm_bench.report.section import Table
from wm_bench.report.tex_text import escape, paragraph, spelled

NEEDS = r"% Needs \usepackage{booktabs,graphicx}. For both columns of a page, make it a table*."
UNSHRUNK, WIDEST = 75, 130
"""Of a float, in characters: what fits an article's text, and what is still legible if shrunk."""
LONGEST = 32
"""Lines of a float that is not shrunk. They leave room on a page for a long caption."""
TEXT_WIDTH, NAME_WIDTH = 90, 22
"""In characters: what the columns of text share, and the least that each may take."""
LINES = r"\def\lines#1{\begin{tabular}[t]{@{}l@{}}#1\end{tabular}}"
INTERVAL = (
    r"\def\interval#1#2#3{\begin{tabular}[t]{@{}r@{}}#1\\[-2pt]"
    r"\scriptsize[#2,\,#3]\end{tabular}}"
)


@dataclass(frozen=True)
class _Column:
    align: str
    header: str
    entries: list[str]
    width: int
    heights: list[int]


def contents(table: Table, name: str, title: str, notes: Sequence[str]) -> bytes:
    """`name` makes its label, `title` starts its caption, and `notes` become comments."""
    table = table.filled()
    every = [*zip(*table.body, strict=True)]
    room = max(TEXT_WIDTH // len(every), NAME_WIDTH)
    columns = [_column(*own, room) for own in zip(table.header, every, strict=True)]
    label = "tab:" + re.sub(r"[^A-Za-z0-9.-]", lambda found: f"{ord(found[0]):x}", name)
    caption = f"{title}. {table.caption}"
    if any(_interval(entry) for line in table.body for entry in line):
        caption += " Below a number is its 95% interval."
    head = rf"\caption{{{paragraph(caption.strip())}}}\label{{{label}}}"
    lines = [NEEDS, *(f"% {_ascii(note)}" for note in notes if note)]
    for band in _bands(columns):
        for rows in _pages(band):
            lines += _float(band, rows, head)
            head = rf"Table~\ref{{{label}}}, continued.\par"
    return "\n".join([*lines, ""]).encode("ascii")


def _ascii(note: str) -> str:
    return " ".join(note.replace(" · ", ", ").encode("ascii", "backslashreplace").decode().split())


def _interval(entry: str) -> tuple[str, str, str] | None:
    return entry.interval if isinstance(entry, Entry) else None


def _column(header: str, entries: Sequence[str], room: int) -> _Column:
    is_numbers = not any(isinstance(values_of(own).get("{}"), str) for own in entries if own)
    made, widths, heights = [], [], []
    for entry in entries:
        if interval := _interval(entry):
            figure, low, high = interval
            made.append(r"\interval" + "".join(f"{{{_figure(own)}}}" for own in interval))
            widths.append(max(len(figure), len(low + high) + 1))
            heights.append(2)
        else:
            lines = textwrap.wrap(spelled(entry), room) or [""]
            made.append(_stacked([*map(_figure if is_numbers else escape, lines)], r"\lines"))
            widths.append(max(map(len, lines)))
            heights.append(len(lines))
    align, title = "r" if is_numbers else "l", spelled(header)
    longest = max(map(len, re.split("[ -]", title)))
    titles = textwrap.wrap(title, max(*widths, min(longest + 1, room)))
    top = _stacked([*map(escape, titles)], rf"\shortstack[{align}]")
    return _Column(align, top, made, max([*widths, *map(len, titles)]), heights)


def _figure(text: str) -> str:
    return escape(re.sub(r"(?<!\w)-", "−", text))


def _stacked(lines: Sequence[str], command: str) -> str:
    return command + "{" + r"\\".join(lines) + "}" if lines[1:] else "".join(lines)


def _width(columns: Sequence[_Column]) -> int:
    return sum(own.width + 1 for own in columns)


def _bands(columns: Sequence[_Column]) -> Iterator[list[_Column]]:
    """Each starts with the first column, which names the lines."""
    first, *rest = columns
    count = -(-_width(rest) // (WIDEST - first.width)) or 1
    across = -(-len(rest) // count) or 1
    for start in range(0, len(rest) or 1, across):
        yield [first, *rest[start : start + across]]


def _pages(band: Sequence[_Column]) -> list[list[int]]:
    pages: list[list[int]] = [[]]
    used, most = 0, LONGEST * max(_width(band) / UNSHRUNK, 1)
    for row, heights in enumerate(zip(*(own.heights for own in band), strict=True)):
        if used and used + max(heights) > most:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += max(heights)
    return pages


def _float(band: Sequence[_Column], rows: Sequence[int], head: str) -> list[str]:
    body = [" & ".join(own.entries[row] for own in band) + r" \\" for row in rows]
    macros = {r"\lines{": LINES, r"\interval{": INTERVAL}
    return [
        r"\begin{table}[tbp]",
        r"\centering\sloppy",
        head,
        rf"\smallskip\small\setlength{{\tabcolsep}}{{{3 if _width(band) > UNSHRUNK else 6}pt}}",
        *(own for use, own in macros.items() if use in "".join(body)),
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(own.align for own in band)}}}",
        r"\toprule",
        " & ".join(own.header for own in band) + r" \\",
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
