"""What an ESP-IDF project shows: its chip, its TFLM and its ESP-NN."""

import re
from collections.abc import Iterator
from pathlib import Path

from budget.evidence import Files, Reading
from budget.evidence.tree import RESOLVER_HEADER
from budget.target import ANSI, ESP_NN

_CHIP = r'(?m)^CONFIG_IDF_TARGET="?(\w+)'
_VERSION = r"""version: *["']?(\d+\.\d+\.\d+[\w~.+-]*)"""
_TFLM, _NN = ("esp-tflite-micro", "tflite-lib"), ("esp-nn",)


def read_project(folder: Path, chip: str, files: Files) -> Iterator[Reading]:
    """Nothing for any other kind of project. `chip` is the board's, if a board is named."""
    name, settings = _sdkconfig(folder, chip, files)
    if found := re.search(_CHIP, settings):
        yield Reading("chip", found[1], name)
        yield Reading("kernels", ESP_NN.name, name, is_firm=False)
    if tree := next(
        (each for each in _components(folder, _TFLM) if files.exists(each / RESOLVER_HEADER)), None
    ):
        yield Reading("tflm", tree, "the project's components", is_firm=False)
    if re.search(r"(?m)^CONFIG_NN_ANSI_C=y", settings):
        yield Reading("esp_nn", ANSI, name)
        return
    if "\nCONFIG_NN_OPTIMIZED=y" in settings:
        yield Reading("esp_nn", "", name)
    if settings or tree:
        yield from _version(folder, files)


def _sdkconfig(folder: Path, chip: str, files: Files) -> tuple[str, str]:
    """The name and the text of the project's settings."""
    if text := files.text(folder / "sdkconfig"):
        return "sdkconfig", text
    # PlatformIO keeps one for each environment.
    if files.exists(folder / "platformio.ini"):
        texts = {path.name: files.text(path) for path in sorted(folder.glob("sdkconfig.*"))}
        chips = {name: found[1] for name, text in texts.items() if (found := re.search(_CHIP, text))}
        names = [name for name in chips if chip in ("", chips[name]) and not name.endswith(".old")]
        if len({(chips[name], "\nCONFIG_NN_ANSI_C=y" in texts[name]) for name in names}) == 1:
            return names[0], texts[names[0]]
    return "sdkconfig.defaults", files.text(folder / "sdkconfig.defaults")


def _components(folder: Path, names: tuple[str, ...]) -> Iterator[Path]:
    """In ESP-IDF's order: the project's own component comes before a managed one."""
    for parent in ("components", "managed_components"):
        yield from (folder / parent / f"{owner}{name}" for name in names for owner in ("", "espressif__"))


def _version(folder: Path, files: Files) -> Iterator[Reading]:
    for component in _components(folder, _NN):
        if files.exists(component / "CMakeLists.txt") or files.exists(component / "idf_component.yml"):
            if found := re.search(f"(?m)^{_VERSION}", files.text(component / "idf_component.yml")):
                yield Reading("esp_nn", found[1], f"{component.name}/idf_component.yml")
            return
    # The lock is committed where the components are not.
    entry = rf"(?m)^  espressif/esp-nn: *\r?\n(?:    .*\n)*?    {_VERSION}"
    if found := re.search(entry, files.text(folder / "dependencies.lock")):
        yield Reading("esp_nn", found[1], "dependencies.lock")
