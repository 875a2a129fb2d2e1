"""Change or add values in a settings file, and leave every other byte of it as it is.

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
        self.path, self._stored = path, read_source(path)
        self._read(self._stored)

    def _read(self, data: bytes) -> None:
        self._data, self.document = data, parse_document(data, self.path)
        self._text, self._encoding = decode(data)
        parts = re.split(f"({LINE_END})", self._text)
        self._lines, self._ends = parts[::2], [*parts[1::2], ""]
        self._yaml = as_yaml(self._text)
        self._top = top = yaml.compose(self._yaml, yaml.BaseLoader)
        self.scalars = {keys: self._scalar(node) for keys, node in _walk(top, ())} if top else {}

    def add(self, keys: Keys, text: str) -> None:
        """Add a value below a section that the file has, as yet in memory only.

        Nothing is added if the value is there, or if an anchor would carry the change to other keys.
        """
        assert self._top
        key, node, rest = _deepest(self._top, keys)
        if not (key and rest):
            return
        lines = self._lines.copy()
        pair = ": {".join(rest) + f": {text}" + "}" * (len(rest) - 1)
        if isinstance(node, MappingNode) and not node.flow_style:
            number, _ = self._place(key.end_mark.index)
            indent = " " * node.value[0][0].start_mark.column
            lines[number] += self._ends[number] + indent + pair
        else:
            if isinstance(node, MappingNode):
                index, new = self._yaml.find("{", node.start_mark.index), pair + ", " * bool(node.value)
            else:
                index, new = self._yaml.find(":", key.end_mark.index), f" {{{pair}}}"
            number, column = self._place(index + 1)
            lines[number] = lines[number][:column] + new + lines[number][column:]
        data = self._encoded("".join(map(str.__add__, lines, self._ends)))
        with contextlib.suppress(BudgetError):
            if _values(parse_document(data, self.path)) == {**_values(self.document), keys: as_yaml(text)}:
                self._read(data)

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
        if data == self._stored:
            return False
        if not is_current(self.path, self._stored):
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
        index, size = (found, len(value)) if found >= 0 else (start, 0)
        line, column = self._place(index)
        return Scalar(line, column, self._lines[line][column : column + size])

    def _place(self, index: int) -> tuple[int, int]:
        """Return the line and the column of an index. The parser's lines also end at Unicode's separators."""
        return self._yaml.count("\n", 0, index), index - self._yaml.rfind("\n", 0, index) - 1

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


def _values(document: Entry) -> dict[Keys, object]:
    return {keys: entry.value for keys, entry in leaves(document).items() if entry.value}


def _deepest(node: Node, keys: Keys) -> tuple[Node | None, Node, Keys]:
    """Follow the keys as far as the file has them. Return the last key, its value, and the keys left."""
    key = None
    while keys and isinstance(node, MappingNode):
        pair = next((pair for pair in node.value if pair[0].value == keys[0]), None)
        if pair is None:
            break
        (key, node), keys = pair, keys[1:]
    return key, node, keys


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
