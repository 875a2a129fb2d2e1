"""What `init` does differently in a Zephyr application and in an Arduino sketch."""

import os
from collections.abc import Iterator
from pathlib import Path

from budget.config import Config
from budget.errors import listed, printable
from budget.evidence import arduino
from budget.evidence.zephyr import Build, application_in, build_of
from budget.files import MIB, peek
from budget.shell import quote
from budget.workflows.init.choice import Link
from budget.workflows.init.search import ZEPHYR_MAP


def zephyr_map(build: Path | None) -> Path | None:
    """Return the map of the Zephyr build that the user names, if it has been linked."""
    path = build and Build(build).folder / "zephyr" / ZEPHYR_MAP
    return path if path and os.path.isfile(path) else None  # noqa: PTH113


def zephyr_build(folder: Path, link: Link | None) -> Path | None:
    """Return the Zephyr build that the link is of. With no link, west's default one, if for a board."""
    if link:
        return build_of(link.map)
    usual = application_in(folder / "build")
    return usual if usual and not Build(usual).is_host else None


def is_zephyr_application(folder: Path) -> bool:
    """Whether the folder's CMake file builds with Zephyr, though it may never have been built."""
    return b"find_package(Zephyr" in peek(folder / "CMakeLists.txt", MIB).replace(b" ", b"")


def zephyr_steps(config: Config, link: Link | None) -> Iterator[str]:
    """Yield what is left to do in a Zephyr application."""
    if not link:
        yield "There is no link yet, so only the models have limits. Add one on the total, as 90%."
    if not (config.build and Build(config.build).has("BUDGET")):
        yield (
            "To gate every build, add CONFIG_BUDGET=y to prj.conf, and add the folder that "
            "'budget locate zephyr' prints to EXTRA_ZEPHYR_MODULES."
        )


def sketch_library(sketch: Path, link: Link | None, notes: list[str]) -> Path | None:
    """Return the library that a sketch takes TFLM from. Of several, the map has to name one."""
    found = arduino.libraries_of(sketch)
    if link and found[1:]:
        used = [each for each in found if any(link.mentions(f"{s}{each.name}{s}") for s in "/\\")]
        found = used or found
    if len(found) == 1:
        return found[0]
    if found:
        names = listed([printable(each.name) for each in found], 3)
        notes.append(f"Several libraries have TFLM ({names}). Give yours as 'path:' under 'tflm:'.")
    elif not (link and link.mentions("esp-tflite-micro")):  # the ESP32 core brings that one
        notes.append("No TFLM library was found for the sketch. Give its folder as 'path:' under 'tflm:'.")
    return None


def sketch_steps(sketch: Path, config: Config, link: Link | None) -> Iterator[str]:
    """Yield what is left to do in an Arduino sketch."""
    settings = "" if sketch == Path() else f" --config {quote(sketch / 'budget.yaml')}"
    if config.models:
        out = quote(sketch / "src" / "budget")
        yield f"A sketch compiles only its own folder and src/, so run: budget generate{settings} --out {out}"
    export = "Sketch > Export Compiled Binary, or 'arduino-cli compile --export-binaries'"
    if link:
        yield f"After each export ({export}), run: budget check {quote(link.map)}{settings}"
    elif any(sketch.glob("build/*/*.elf")):
        yield "The exported build has no map, so the firmware has no limits yet. Have its link write one."
    else:
        yield f"No exported build was found, so the firmware has no limits yet. Make one with {export}."
