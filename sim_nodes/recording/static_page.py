"""HTML pages that need no script. They are built as trees, so that no text can become markup."""

from collections.abc import Iterable, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
.success { --tone: #15803d; }
.failure { --tone: #dc2626; }
.timeout { --tone: #c2610a; }
.error { --tone: #86198f; }
.interrupted { --tone: #5f6b7c; }
body { margin: 0; background: #f1f3f6; color: #111827; font: 14px/1.4 system-ui, sans-serif; }
main { max-width: 1400px; margin: auto; padding: 10px; }
section { margin-bottom: 10px; padding: 10px 16px; overflow-x: auto; border: 1px solid #e2e6ec; border-radius: 10px;
  background: #fff; }
section[class] { border-left: 6px solid var(--tone); }
h1 { margin: 0; font-size: 20px; overflow-wrap: anywhere; }
h2 { margin: 0 0 6px; font-size: 15px; }
p, ul { margin: 6px 0; }
pre { padding: 8px; border-radius: 6px; background: #f1f3f6; white-space: pre-wrap; overflow-wrap: anywhere;
  user-select: all; }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 5px 10px; border-bottom: 1px solid #e2e6ec; text-align: left; vertical-align: top; }
tr:target { background: #fef9c3; }
tr[class] td:first-child { box-shadow: inset 4px 0 var(--tone); }
"""


def add(parent: Element, tag: str, text: str = "", attributes: Mapping[str, object] | None = None) -> Element:
    element = SubElement(parent, tag, {name: str(value) for name, value in (attributes or {}).items()})
    element.text = text
    return element


def add_table(parent: Element, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> list[Element]:
    """Add a table, and return the elements of its rows."""
    table = add(parent, "table")
    head = add(add(table, "thead"), "tr")
    for column in columns:
        add(head, "th", column)
    body = add(table, "tbody")
    for cells in rows:
        row = add(body, "tr")
        for cell in cells:
            add(row, "td", cell)
    return list(body)


class StaticPage:
    """`verdict` gives the headline its colour. Put the content in `headline` and in sections."""

    def __init__(self, title: str, verdict: str, style: str = "") -> None:
        self._root = Element("html", lang="en")
        head = add(self._root, "head")
        add(head, "meta", "", {"charset": "utf-8"})
        add(head, "meta", "", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
        add(head, "meta", "", {"name": "viewport", "content": "width=device-width, initial-scale=1"})
        add(head, "link", "", {"rel": "icon", "href": "data:,"})
        # This marks the file as a report of ours, which a later command may replace.
        add(head, "script", '{"format": "static"}', {"type": "application/json", "id": "data"})
        add(head, "title", title)
        add(head, "style", _STYLE + style)
        self._main = add(add(self._root, "body"), "main")
        self.headline = add(self._main, "section", "", {"class": verdict})
        add(self.headline, "h1", title)

    def section(self, title: str, verdict: str = "") -> Element:
        section = add(self._main, "section", "", {"class": verdict} if verdict else {})
        add(section, "h2", title)
        return section

    def html(self) -> bytes:
        return f"<!DOCTYPE html>\n{tostring(self._root, encoding='unicode', method='html')}\n".encode(errors="replace")
