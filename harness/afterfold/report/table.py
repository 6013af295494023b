"""The one table model, rendered for the terminal, HTML or Markdown. Its content stays text."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from io import StringIO
from typing import Literal

from afterfold.analysis.text import sanitize_line

TERMINAL_WIDTH = 80

_COLUMN_GAP = 2
_MIN_TEXT_WIDTH = 24
"""A text column wraps to no fewer characters than this."""
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$#@!]|(?<=\w):(?=//)|(?<=www)\.")


@dataclass(frozen=True)
class Entry:
    """One value of a table. Only HTML shows `tone` and `shade`."""

    text: str
    detail: str = ""
    """Secondary text, such as an interval."""
    tone: Literal["", "good", "bad"] = ""
    shade: float | None = None
    """The background's intensity, from 0 to 1."""

    def __str__(self) -> str:
        return f"{self.text} {self.detail}".strip()


class Table:
    """A table whose first column identifies the row.

    Args:
        headings: One for each column, in whole words. The terminal wraps them at spaces.
        rows: One string or `Entry` for each heading.
        text_columns: Indexes of the columns that align left and may wrap. The rest align right.
    """

    def __init__(
        self,
        headings: Sequence[str],
        rows: Iterable[Iterable[Entry | str]],
        text_columns: Collection[int] = (0,),
    ) -> None:
        self.headings, self.text_columns = list(headings), text_columns
        self.rows = [[Entry(e) if isinstance(e, str) else e for e in row] for row in rows]

    def render_text(self) -> str:
        """Render within 80 columns. Columns that do not fit continue in a table below."""
        widths = [self._get_min_width(index) for index in range(len(self.headings))]
        parts, used_width = [[0]], widths[0]
        for index, width in enumerate(widths[1:], 1):
            if used_width + _COLUMN_GAP + width > TERMINAL_WIDTH and parts[-1] != [0]:
                parts.append([0])
                used_width = widths[0]
            parts[-1].append(index)
            used_width += _COLUMN_GAP + width
        return "\n\n".join(self._render_columns(indexes, widths) for indexes in parts)

    def render_html(self) -> str:
        """Render as a `table` element."""
        head = "".join(f"<th>{escape(heading)}</th>" for heading in self.headings)
        body = "\n".join(f"<tr>{''.join(map(_render_html_entry, row))}</tr>" for row in self.rows)
        return f"<table><thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody></table>"

    def markdown(self) -> str:
        """Render as a GitHub-flavoured Markdown table."""
        texts = [self.headings, *(map(str, row) for row in self.rows)]
        lines = [" | ".join(map(escape_markdown, row)) for row in texts]
        lines.insert(1, " | ".join("---" for _ in self.headings))
        return "\n".join(f"| {line} |" for line in lines)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def __str__(self) -> str:
        return self.render_text()

    def __repr__(self) -> str:
        return f"<afterfold table of {len(self.rows)} rows>"

    def _get_min_width(self, index: int) -> int:
        from rich.cells import cell_len

        texts = [*self.headings[index].split(), *(str(row[index]) for row in self.rows)]
        width = max(map(cell_len, texts), default=0)
        return min(width, _MIN_TEXT_WIDTH) if index in self.text_columns else width

    def _render_columns(self, indexes: list[int], widths: list[int]) -> str:
        from rich.console import Console
        from rich.table import Table as RichTable
        from rich.text import Text

        table = RichTable(box=None, pad_edge=False, padding=(0, _COLUMN_GAP, 0, 0))
        for index in indexes:
            heading = Text(sanitize_line(self.headings[index]))
            if index in self.text_columns:
                table.add_column(heading, overflow="fold")
            else:
                table.add_column(heading, justify="right", width=widths[index])
        for row in self.rows:
            table.add_row(*(Text(sanitize_line(str(row[index]))) for index in indexes))
        buffer = StringIO()
        console = Console(file=buffer, color_system=None, force_jupyter=False)
        console.size = (TERMINAL_WIDTH, 1)  # with a width alone, TERM=dumb would override it
        console.print(table)
        return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def escape_markdown(text: str) -> str:
    """Escape `text` so that it renders literally, on one line."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", sanitize_line(text))


def render_markdown_list(lines: Iterable[str]) -> str:
    """Render `lines` as escaped bullet points."""
    return "\n".join(f"- {escape_markdown(line)}" for line in lines)


def _render_html_entry(entry: Entry) -> str:
    tone = f' class="{entry.tone}"' if entry.tone else ""
    shade = "" if entry.shade is None else f' style="--shade:{entry.shade:.2f}"'
    detail = f" <small>{escape(entry.detail)}</small>" if entry.detail else ""
    return f"<td{tone}{shade}>{escape(entry.text)}{detail}</td>"
