"""Change values in a settings file, and leave every other byte of it as it is.

A dump would lay the whole file out anew, so the parser is only asked where each value stands.
"""

import codecs
import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import yaml
from yaml.nodes import MappingNode, Node, ScalarNode

from budget.config.document import LINE_END, as_yaml, decode, parse_document, read_source
from budget.config.entry import Entry
from budget.errors import BudgetError
from budget.files import is_current, write_files

Keys = tuple[str, ...]

_COMMENT = re.compile(r"(\s+)(#.*)")
_BY_HAND = "Write it more plainly, or change it by hand."


class Scalar(NamedTuple):
    """A value as it is written. Through anchors, several keys may lead to one."""

    line: int  # from 0, as is `column`
    column: int
    text: str  # without its anchor, tag and quotes. Empty if it has escapes, or runs over several lines


class SettingsFile:
    """A file's entries, and the place of each value."""

    def __init__(self, path: Path) -> None:
        self.path, self._data = path, read_source(path)
        self.document = parse_document(self._data, path)
        self._text, self._encoding = decode(self._data)
        parts = re.split(f"({LINE_END})", self._text)
        self._lines, self._ends = parts[::2], [*parts[1::2], ""]
        self._yaml = as_yaml(self._text)
        top = yaml.compose(self._yaml, yaml.BaseLoader)
        self.scalars = {keys: self._scalar(node) for keys, node in _walk(top, ())} if top else {}

    def rewritten(
        self, values: Mapping[Scalar, str], comment: Callable[[str, Sequence[Scalar]], str]
    ) -> bytes:
        """Return the file with these values.

        `comment` renews what ends a line, given the values on that line.
        """
        on_line: dict[int, list[Scalar]] = {}
        for scalar in sorted(set(self.scalars.values())):
            on_line.setdefault(scalar.line, []).append(scalar)
        lines, columns = self._lines.copy(), Counter(line.find("#") for line in self._lines)
        for number, scalars in on_line.items():
            line = lines[number]
            found = _COMMENT.search(line, scalars[-1].column + len(scalars[-1].text))
            line = line[: found.start()] if found else line
            for old in filter(values.__contains__, reversed(scalars)):
                line = line[: old.column] + values[old] + line[old.column + len(old.text) :]
            if found:
                gap, column = found[1], found.start(2)
                if len(line) != found.start() and "\t" not in gap and (gap[2:] or columns[column] > 1):
                    gap = gap[0] * max(column - len(line), 1)  # it is aligned, and stays so
                line += gap + comment(found[2], scalars)
            lines[number] = line
        data = self._encoded("".join(map(str.__add__, lines, self._ends)))
        self._check(data, values)
        return data

    def write(self, data: bytes) -> bool:
        """Replace the file, and keep its permissions. Return False if it already holds `data`."""
        if data == self._data:
            return False
        if not is_current(self.path, self._data):
            raise BudgetError("it was changed in the meantime", file=self.path, fix="Run the command again.")
        if not os.access(self.path, os.W_OK):
            raise BudgetError("it is read-only", file=self.path, fix="Make it writable.")
        mode = self.path.stat().st_mode
        write_files({self.path: data})
        with contextlib.suppress(OSError):  # not every file system has permissions
            self.path.chmod(mode)
        return True

    def _scalar(self, node: ScalarNode) -> Scalar:
        value, start = node.value.strip(), node.start_mark.index
        found = self._yaml.rfind(value, start, node.end_mark.index) if value and "\n" not in value else -1
        # The parser's own lines also end at Unicode's separators.
        index, size = (found, len(value)) if found >= 0 else (start, 0)
        line, column = self._yaml.count("\n", 0, index), index - self._yaml.rfind("\n", 0, index) - 1
        return Scalar(line, column, self._lines[line][column : column + size])

    def _encoded(self, text: str) -> bytes:
        """Return the text in the file's encoding and byte order, after its byte order mark."""
        codec = self._encoding.removesuffix("-sig")
        if codec in ("utf-16", "utf-32"):
            codec += "-le" if self._data.startswith(codecs.BOM_LE) else "-be"
        old, new = (each.encode(codec, "surrogateescape") for each in (self._text, text))
        return self._data.removesuffix(old) + new

    def _check(self, data: bytes, values: Mapping[Scalar, str]) -> None:
        """Refuse a result in which the commands' own reader would find anything but these changes."""
        new = {keys: as_yaml(values[scalar]) for keys, scalar in self.scalars.items() if scalar in values}
        after = leaves(parse_document(data, self.path))
        for keys, entry in leaves(self.document).items():
            found = after.get(keys, Entry())
            if not (found.text() == new[keys] if keys in new else found.value == entry.value):
                raise entry.error("this value cannot be rewritten safely", _BY_HAND)


def leaves(entry: Entry, keys: Keys = ()) -> dict[Keys, Entry]:
    """Return each single value below an entry, by the way to it from there."""
    if isinstance(entry.value, str | None):
        return {keys: entry}
    inner = enumerate(entry.value) if isinstance(entry.value, tuple) else entry.value.items()
    return {way: leaf for key, item in inner for way, leaf in leaves(item, (*keys, str(key))).items()}


def _walk(node: Node, keys: Keys) -> Iterator[tuple[Keys, ScalarNode]]:
    if isinstance(node, ScalarNode):
        yield keys, node
        return
    inner = _merged(node).items() if isinstance(node, MappingNode) else enumerate(node.value)
    for key, item in inner:
        yield from _walk(item, (*keys, str(key)))


def _merged(node: Node) -> dict[str, Node]:
    """Return a mapping's own keys over those that it merges, or a list of mappings with the first on top."""
    if not isinstance(node, MappingNode):
        items = () if isinstance(node, ScalarNode) else reversed(node.value)
        return {key: value for item in items for key, value in _merged(item).items()}
    merges = (_merged(value) for key, value in reversed(node.value) if key.value == "<<")
    own = {key.value: value for key, value in node.value if key.value != "<<"}
    return {key: value for merge in merges for key, value in merge.items()} | own
