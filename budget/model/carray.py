"""Find the models in C or C++ source, as xxd, Arduino, ESP-IDF and Edge Impulse write them."""

import heapq
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from budget.errors import BudgetError, printable, suggest
from budget.model.foreign import is_tflite

_TOKEN = re.compile(
    r"//(?:\\\n|[^\n])*+ | /\*.*?(?:\*/|\Z)"
    r""" | "(?:[^"\\\n]++|\\.)*+"? | (?<!\w)'(?:[^'\\\n]|\\[^\n]{1,3}?)'""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]+|[0-7]{1,3}|.)", re.DOTALL)
_LETTERS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\n": ""}
# The start of a list in braces or of bare numbers, as `xxd -i < model` writes; or a run of string literals.
_INITIALISER = re.compile(r"""\{|\A(?=\s*\d)|(?P<strings>(?:"\d+"\s*)++)""")
# An #if that chooses between declarations ends between the last of them and the first byte.
_AROUND_DECLARATION = re.compile(r"([{=])((?:\s*+#[ \t]*endif\b[^\n]*)+)")
_NUMBER = re.compile(
    r"(?:\([\w\s:]+\)\s*)?([-+]?)\s*(0x[0-9a-f]{1,8}|0b[01]{1,8}|\d{1,8})[ul]*", re.IGNORECASE
)
_NAME = re.compile(r"(\w+)\s*\[[^\[\]]*\][^;{}\[\]]*\{?\s*\Z|(\w+)\s*=?\s*\{?\s*\Z")
_NOT_ARRAYS = (
    (r"\bINCBIN\s*\(|\.incbin\b", "it only names the model's file, with incbin", "Pass that .tflite file."),
    (
        r"\bkTensorArenaSize\b.*\bTensorInfo_t\b|\bTensorInfo_t\b.*\bkTensorArenaSize\b",
        "this is a model compiled by Edge Impulse's EON, which does not use TFLM's interpreter",
        "Deploy with 'TensorFlow Lite' as the engine.",
    ),
)


class _Found(NamedTuple):
    name: str
    data: bytes


def extract_model(text: str, source: str, wanted: str | None) -> bytes:
    """Return the bytes of the file's one model, or of the array called `wanted` where it has several."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    code, strings = _simplify(text)
    found = list(_models(code, strings, source))
    if not found:
        for pattern, fault, fix in _NOT_ARRAYS:
            if re.search(pattern, code[:100_000], re.DOTALL):
                raise BudgetError(fault, file=source, fix=fix)
        raise BudgetError(
            "no array in this file holds a TensorFlow Lite model (with 'TFL3' at byte 4)",
            file=source,
            fix="Pass the .tflite file, or the source file that defines the array, not its header.",
        )
    names = list(dict.fromkeys(model.name for model in found))
    short = wanted and wanted.rpartition("::")[2]
    if len(found) > 1 and short in names:
        found = [model for model in found if model.name == short]
    if len({model.data for model in found}) > 1:
        if len({model.name for model in found}) == 1:
            fix = "Keep the one that your build compiles: #if is not evaluated."
        elif short:
            fix = f"None is called '{printable(short)}'. {suggest(short, names)}"
        else:
            fix = "Choose one with --model-symbol, or with 'symbols: {model: NAME}' in budget.yaml."
        listed = ", ".join(printable(model.name) for model in found[:20])
        raise BudgetError(f"it holds {len(found)} models ({listed})", file=source, fix=fix)
    return found[0].data


def _simplify(text: str) -> tuple[str, list[str]]:
    """Return the code in a form that is easy to search, and its string literals.

    The code keeps its line numbers, and has no comments, characters as numbers, and strings as "<index>".
    """
    strings: list[str] = []

    def replace(match: re.Match[str]) -> str:
        token, lines = match[0], "\n" * match[0].count("\n")
        if token[0] == "'":
            return str(ord(_unescape(token[1:-1])[0]))
        if token[0] == '"':
            strings.append(token[1:].removesuffix('"'))
            return f'"{len(strings) - 1}"{lines}'
        return f" {lines}"

    code = _substituted(_TOKEN, text, "/\"'", replace)
    if "\\" in code:
        code = code.replace("\\\n", "\n")
    code = _substituted(_AROUND_DECLARATION, code, "{=", lambda match: match[1] + "\n" * match[2].count("\n"))
    return code, strings


def _matches(pattern: re.Pattern[str], text: str, signs: str) -> Iterator[re.Match[str]]:
    """Yield the matches of a pattern that begins with one of `signs`, or at the start of the text.

    Between the megabytes of an array, str.find gets to the next sign many times faster than a pattern does.
    """
    waiting, done = [(0, "")], 0
    waiting += sorted((at, sign) for sign in signs if (at := text.find(sign, 1)) > 0)
    while waiting:
        at, sign = heapq.heappop(waiting)
        if at >= done and (match := pattern.match(text, at)):
            yield match
            done = match.end()
        if sign and (at := text.find(sign, max(at + 1, done))) > 0:
            heapq.heappush(waiting, (at, sign))


def _substituted(pattern: re.Pattern[str], text: str, signs: str, new: Callable[[re.Match[str]], str]) -> str:
    """Return what `pattern.sub` would, for a pattern that begins with one of `signs`."""
    parts, done = list[str](), 0
    for match in _matches(pattern, text, signs):
        parts += text[done : match.start()], new(match)
        done = match.end()
    return "".join([*parts, text[done:]])


def _unescape(literal: str) -> str:
    def replace(match: re.Match[str]) -> str:
        code = match[1]
        if code[0] == "x" and len(code) > 1:
            return chr(int(code[1:], 16) & 0xFF)
        return chr(int(code, 8) & 0xFF) if code[0] in "01234567" else _LETTERS.get(code, code)

    return _ESCAPE.sub(replace, literal)


def _models(code: str, strings: list[str], source: str) -> Iterator[_Found]:
    for match in _matches(_INITIALISER, code, '{"'):
        if match["strings"]:
            literals = [strings[int(index)] for index in re.findall(r"\d+", match["strings"])]
            data = "".join(map(_unescape, literals)).encode("latin-1", errors="replace")
            if is_tflite(data) and not all(literal.isascii() for literal in literals):
                raise BudgetError(
                    "the model's string has characters whose bytes depend on the compiler's character set",
                    file=source,
                    fix="Write them as escapes, or pass the .tflite file.",
                )
        else:
            start, end = match.end(), _list_end(code, match.end())
            if not is_tflite(bytes(_byte(item) or 0 for item in _first_items(code, start, end))):
                continue
            data = _list_bytes(code, start, end, source)
            if match[0].startswith("{") and not code.startswith("}", end):
                raise BudgetError(
                    "the model's array has no closing brace",
                    file=source,
                    place=f"line {code.count(chr(10), 0, end) + 1}",
                    fix="The file is truncated: copy or generate it again.",
                )
        if is_tflite(data):
            name = _NAME.search(code[max(0, match.start() - 400) : match.start()])
            yield _Found((name[1] or name[2]) if name else "", data)


def _list_end(code: str, start: int) -> int:
    """Return where the list that begins at `start` ends: at the next brace, string or semicolon."""
    end = start
    while end < len(code):
        stop = min(2 * end - start + 256, len(code))  # growing, so that a short list costs little
        if found := [at for sign in '{}";' if (at := code.find(sign, end, stop)) >= 0]:
            return min(found)
        end = stop
    return end


def _first_items(code: str, start: int, end: int) -> Iterator[str]:
    """Yield as many items of a list as hold a model's identifier."""
    for _ in range(8):
        comma = code.find(",", start, end)
        yield code[start : end if comma < 0 else comma]
        if comma < 0:
            return
        start = comma + 1


def _list_bytes(code: str, start: int, end: int, source: str) -> bytes:
    from budget.model.plain_list import plain_bytes  # which loads numpy

    if (data := plain_bytes(code, start, end)) is not None:
        return data
    items = code[start:end].rstrip().removesuffix(",").split(",")
    values = {item: _byte(item) for item in set(items)}
    if None in values.values():
        bad = next(i for i, item in enumerate(items) if values[item] is None)
        at = start + sum(map(len, items[:bad])) + bad + len(items[bad]) - len(items[bad].lstrip())
        raise BudgetError(
            f"'{printable(items[bad].strip(), 40)}' is not a byte",
            file=source,
            place=f"line {code.count(chr(10), 0, at) + 1}",
            fix="The model's array may hold only numbers, with no macros or #if.",
        )
    return bytes(values[item] or 0 for item in items)


def _byte(item: str) -> int | None:
    number = _NUMBER.fullmatch(item.strip())
    if not number:
        return None
    sign, digits = number.groups()
    is_octal = digits.isdigit() and digits.startswith("0")
    if is_octal and set(digits) & {"8", "9"}:
        return None
    value = int(sign + digits, 8 if is_octal else 0)
    return value & 0xFF if -128 <= value <= 255 else None
