"""What an Arduino sketch shows of its build: its board, and the library that it takes TFLM from."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from budget.evidence.tree import find_root, without_comments
from budget.files import MIB, decode_text, expand_home, peek

_SOURCES = (".ino", ".h", ".hpp", ".c", ".cc", ".cpp")
_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^<>"/\\\n]+)[>"]', re.MULTILINE)
# The settings of IDE 2, and those of arduino-cli on Linux, macOS and Windows.
_SETTINGS = ("~/.arduinoIDE", "~/.arduino15", "~/Library/Arduino15", "~/AppData/Local/Arduino15")
_SKETCHBOOKS = ("~/Arduino", "~/Documents/Arduino", "~/OneDrive/Documents/Arduino")
# The catalogue's name for a board, by the last word of its fully qualified name.
_BOARDS = {
    "nrf52840": r"nano33ble|xiaonRF52840\w*|(feather|itsybitsy|clue)(nrf)?52840\w*",
    "stm32h747": r"envie_m7|giga|nicla_vision",
    "rp2040": r"pico|rpipicow?",
    "rp2350": r"rpipico2w?",
    "imxrt1062": r"teensy41",
    "samd51": r"seeed_wio_terminal|adafruit_pybadge_m4",
    "apollo3": r"sfe_(edge|artemis)\w*",
    **{chip: chip for chip in ("esp32", "esp32s2", "esp32s3", "esp32c3", "esp32c6", "esp32p4")},
}


def is_sketch(folder: Path) -> bool:
    """Whether this is a sketch's own folder, which holds a .ino file."""
    return any(folder.glob("*.ino"))


def board_of(sketch: Path, link_map: Path | None) -> str | None:
    """Return the catalogue's name for the board that a build was exported for, or else sketch.yaml names."""
    exported = re.fullmatch(r"[\w-]+\.[\w-]+\.([\w-]+)", link_map.parent.name) if link_map else None
    names = _values(sketch / "sketch.yaml", "(?:default_)?fqbn")
    ids = {exported[1]} if exported else {"".join(name.split(":")[2:3]) for name in names}
    only = ids.pop() if len(ids) == 1 else ""
    return next((board for board, pattern in _BOARDS.items() if re.fullmatch(pattern, only)), None)


def libraries_of(sketch: Path) -> list[Path]:
    """Return the libraries with TFLM that the sketch includes a header of, from the first place with any.

    That is how Arduino itself finds a library: by a header at the top of its src/.
    """
    sources = (*sketch.glob("*"), *sketch.glob("src/**/*"))
    texts = (without_comments(decode_text(peek(path, MIB))) for path in sources if path.suffix in _SOURCES)
    headers = {header for text in texts for header in _INCLUDE.findall(text)}
    for libraries in _places(Path(os.path.realpath(sketch))):
        with_tflm = (library for library in libraries if find_root(library / "src"))
        if used := [each for each in with_tflm if any(os.path.isfile(each / "src" / h) for h in headers)]:  # noqa: PTH113
            return used
    return []


def _places(sketch: Path) -> Iterator[list[Path]]:
    """Yield each set of libraries that the sketch may be built with, the likeliest first."""
    yield [sketch / folder for folder in _values(sketch / "sketch.yaml", "- dir")]
    yield [folder for folder in sketch.parents if folder.parent.name == "libraries"]  # it is an example
    named = os.environ.get("ARDUINO_DIRECTORIES_USER")
    settings = (expand_home(folder) / "arduino-cli.yaml" for folder in _SETTINGS)
    stated = (value for path in settings for value in _values(path, "user"))
    books = (*filter(None, [named]), *map(str, sketch.parents), *stated, *_SKETCHBOOKS)
    yield from (sorted(expand_home(book).glob("libraries/*")) for book in books)


def _values(path: Path, key: str) -> list[str]:
    """Return the value of each key of this name in one of Arduino's YAML files, at whatever depth."""
    found = re.findall(rf"(?m)^\s*{key}: +(.+?)(?: +#.*)?\s*$", decode_text(peek(path, MIB)))
    return [value.strip("\"'") for value in found]
