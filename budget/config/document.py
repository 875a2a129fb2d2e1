"""Read a YAML file into entries that remember their lines."""

import codecs
import contextlib
import re
from pathlib import Path

import chardet
import yaml

from budget.config.entry import BACKSLASH_FIX, Entry
from budget.errors import BudgetError, printable
from budget.files import MIB, read_bytes

MAX_FILE_BYTES = MIB
MAX_DEPTH = 16
MAX_ENTRIES = 50_000  # counted after aliases are expanded
LINE_END = "\r\n?|\n"

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NULLS = ("", "~", "null", "Null", "NULL")
# By the words of PyYAML's own complaint.
_FIXES = {
    r"character '\t'": "YAML does not allow tabs here: use spaces.",
    "escape": BACKSLASH_FIX,
    "hexadecimal": BACKSLASH_FIX,
    "alias": "Put quotes around a pattern that starts with *.",
    "another document": "Remove the second '---'.",
    "character '%'": "Write the number first, as in 10%.",
}


def read_document(path: Path) -> Entry:
    """Read a YAML file, and return its top entry."""
    return parse_document(read_source(path), path)


def read_source(path: Path) -> bytes:
    """Return the file's bytes. Every key is optional, so an empty file is a valid one."""
    is_empty = path.is_file() and not path.stat().st_size
    return b"" if is_empty else read_bytes(path, "configuration", MAX_FILE_BYTES)


def parse_document(data: bytes, path: Path) -> Entry:
    """Return the top entry of these bytes of YAML. `path` names them in the entries and in any error."""
    if not data:
        return Entry(file=path)
    try:
        text = as_yaml(decode(data)[0])
    except UnicodeDecodeError as error:
        fault = f"this is not text, or its {error.encoding.upper()} is cut short"
        raise BudgetError(fault, file=path, fix="Check that this is the right file.") from None
    _check_size(text, path)
    try:
        return _Builder(path).entry(yaml.compose(text, yaml.BaseLoader), (), 1, 0)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, path) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BudgetError(
            "this is not text", file=path, place=f"line {line}", fix="Check that this is the right file."
        ) from None
    except RecursionError:
        raise _too_complex(path) from None


def decode(data: bytes) -> tuple[str, str]:
    """Return the text and its encoding. Accents are kept even in Windows-1252: they may be part of a path.

    charset-normalizer starts faster, but misreads one in a hundred short files, valid UTF-8 among them.
    """
    found = chardet.detect(data, max_bytes=MAX_FILE_BYTES, include_encodings=_ENCODINGS)
    encoding = codecs.lookup(found["encoding"] or "utf-8").name
    return data.decode(encoding, "surrogateescape"), encoding


def as_yaml(text: str) -> str:
    """Return the text as a parser takes it, with every word still at its line and column."""
    # YAML takes no no-break space, no stray byte of another code page, and no tab at a line's end.
    text = re.sub("[\x80-\xa0\udc80-\udcff]", " ", text).rstrip("\x1a")
    return "\n".join(line.rstrip(" \t") for line in re.split(LINE_END, text))


def _check_size(text: str, path: Path) -> None:
    """Refuse too large a file by libyaml's parser, which takes a fiftieth of the time of PyYAML's own."""
    count, weights = 0.0, [1.0]  # in a mapping, a key and its value make one entry
    with contextlib.suppress(yaml.YAMLError):  # PyYAML's parser words that better
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.NodeEvent):
                count += weights[-1]
            if isinstance(event, yaml.CollectionStartEvent):
                weights.append(0.5 if isinstance(event, yaml.MappingStartEvent) else 1)
            elif isinstance(event, yaml.CollectionEndEvent):
                weights.pop()
            if len(weights) > MAX_DEPTH + 2 or count > MAX_ENTRIES:
                raise _too_complex(path)


def _syntax_error(error: yaml.MarkedYAMLError, path: Path) -> BudgetError:
    words = ", ".join(filter(None, (error.context, error.problem)))
    fix = next((fix for sign, fix in _FIXES.items() if sign in words), "")
    mark = error.problem_mark or error.context_mark
    if not fix:
        opened = error.context_mark
        start = f" from line {opened.line + 1} on" if opened and mark and opened.line != mark.line else ""
        fix = f"Check the indentation, colons, brackets and quotes{start}."
    place = f"line {mark.line + 1}" if mark else ""
    return BudgetError(f"this is not valid YAML ({printable(words, 200)})", file=path, place=place, fix=fix)


def _too_complex(path: Path) -> BudgetError:
    return BudgetError(
        f"the configuration is more than {MAX_DEPTH} levels deep, or has more than {MAX_ENTRIES:,} entries",
        file=path,
        fix="Check that this is the right file, and that no alias refers to itself.",
    )


class _Builder:
    """Turns PyYAML's nodes into entries, and counts them, so that aliases cannot expand without end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.count = 0

    def entry(self, node: yaml.Node | None, keys: tuple[str, ...], line: int, depth: int) -> Entry:
        """Return a node as an entry, with all that lies below it. Raises if there is too much."""
        self.count += 1
        if depth > MAX_DEPTH or self.count > MAX_ENTRIES:
            raise _too_complex(self.path)
        if isinstance(node, yaml.MappingNode):
            return Entry(self._mapping(node, keys, depth + 1), keys, self.path, line)
        if isinstance(node, yaml.SequenceNode):
            items = (self.entry(item, keys, item.start_mark.line + 1, depth + 1) for item in node.value)
            return Entry(tuple(items), keys, self.path, line)
        if isinstance(node, yaml.ScalarNode) and (node.style or node.value not in _NULLS):
            return Entry(node.value, keys, self.path, line)
        return Entry(None, keys, self.path, line)

    def _mapping(self, node: yaml.MappingNode, keys: tuple[str, ...], depth: int) -> dict[str, Entry]:
        own: dict[str, Entry] = {}
        inherited: dict[str, Entry] = {}
        for key_node, value_node in node.value:
            line, key = key_node.start_mark.line + 1, key_node.value
            if not isinstance(key, str):
                raise Entry(None, keys, self.path, line).error(
                    "a key must be a single word", "Check for doubled braces or a missing key."
                )
            if key == "<<":
                for merged in self.entry(value_node, keys, line, depth).each():
                    inherited = {**merged.items(), **inherited}
                continue
            entry = self.entry(value_node, (*keys, key), line, depth)
            if key in own:
                raise entry.error(
                    f"duplicate key (first on line {own[key].line})", "Merge the two, or remove one."
                )
            own[key] = entry
        return inherited | own
