"""What a link shows of how its TFLM was built."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from msgspec.structs import replace

from budget.config import Config
from budget.config.from_build import settled, with_project
from budget.config.zephyr import board_of, with_zephyr
from budget.errors import BudgetError
from budget.evidence import Reading
from budget.evidence.esp_names import read_esp_nn, read_esp_quirks, sizing_functions, version_against
from budget.evidence.linked_names import SOURCE, read_age
from budget.evidence.zephyr import Build, build_of
from budget.firmware.state import Firmware, Link
from budget.footprint.kernels import kernel_library
from budget.footprint.memories import bank_at
from budget.forecast.linked import logs
from budget.records.link import Bank
from budget.records.report import Fact
from budget.symbols import tflm_name
from budget.target import REFERENCE

# Only a TFLM that is built for neither goal has this message.
_NO_GOAL = re.compile(b"Either KERNELS_OPTIMIZED_FOR_SIZE or KERNELS_OPTIMIZED_FOR_SPEED")


def with_build(firmware: Firmware) -> Firmware:
    """Return the firmware with the settings that its link shows, and the SDK's build around that."""
    assert firmware.link
    return firmware._replace(config=_settled(_in_zephyr(firmware.config, firmware.link), firmware.link))


def _in_zephyr(config: Config, link: Link) -> Config:
    """Return the settings with the Zephyr build that made the link, if one did."""
    if not config.build and (folder := build_of(link.image.path)):
        build = Build(folder)
        board = config.board or board_of(build)
        config = with_zephyr(replace(config, board=board, core=config.core or board.core), build)
    if config.is_host:
        fault = "this link is for a PC or a 64-bit core, and says nothing of a microcontroller"
        raise BudgetError(fault, file=link.image.path, fix="Check a build for your board.")
    if not (config.board and config.board.is_from_build and config.board.banks):
        return config
    # Zephyr makes a region of each further memory in the devicetree, such as a TCM.
    banks = list(config.board.banks)
    for region in link.layout.all:
        is_declared = any(each.name == region.name for each in link.image.regions)
        if is_declared and region.length and region.used and not bank_at(region.origin, banks):
            banks.append(Bank(region.name, region.memory, region.origin, region.length))
    return replace(config, board=replace(config.board, banks=tuple(banks)))


def _settled(config: Config, link: Link) -> Config:
    config = settled(config, _options(link, config))
    if not (config.models or any(array.content for array in link.footprint.models)):
        return config
    if chip := re.search(r"\bIDF_TARGET_(ESP32\w*)", link.image.text):
        config = settled(config, [Reading("chip", chip[1].lower(), SOURCE)])
    project = link.image.path.parent / ".."  # ESP-IDF links in build/
    is_elsewhere = Path(project, "sdkconfig").is_file() and not any(
        f.source == "sdkconfig" for f in config.read
    )
    if is_elsewhere or config.tflm:  # a tree's quirks depend on the kernels
        config = with_project(config, project if is_elsewhere else None)
        config = settled(config, _options(link, config))
    if not link.footprint.has_interpreter:
        return config
    config = _with_names(config, " ".join(link.image.symbols()), link.image.mentions)
    contents = (section.content for section in link.image.sections if section.content)
    if config.target.simd == "mve" and any(map(_NO_GOAL.search, contents)):
        config = settled(config, [Reading("cmsis_nn_for", "neither", SOURCE)])
    is_single = config.core and any("-sp-" in flag for flag in config.core.flags)
    if is_single and (link.image.has_doubles or re.search(r"/v\d[\w.-]*m[\w.]*\+dp/", link.image.text)):
        config = _contradicted(config, Fact("fpu", "double precision", SOURCE))
    return config


def _options(link: Link, config: Config) -> Iterator[Reading]:
    footprint = link.footprint
    found = {"kernels": footprint.kernels, "simd": footprint.simd, "static_memory": footprint.static_memory}
    if config.target.kernel_set.wraps_others:
        del found["kernels"]
    # A measurement is made with this setting, and matched by it.
    is_measured = (
        config.has_run_limits or config.measure.results or any(model.measured for model in config.models)
    )
    if footprint.has_interpreter and not is_measured:
        found["logging"] = logs(footprint)
    return (Reading(name, value, SOURCE) for name, value in found.items() if value is not None)


def _with_esp_nn(config: Config, symbols: str) -> Config:
    """Return the settings with the chip and the kind of ESP-NN that its sizing functions are named after."""
    getters = sizing_functions(symbols)
    config = settled(config, read_esp_nn(getters, config.target))
    if bound := version_against(getters, config.target):
        return _contradicted(config, Fact("esp_nn", bound, SOURCE))
    return config


def as_in_program(config: Config, symbols: Collection[str]) -> Config:
    """Return the settings with the TFLM that a program's symbols show, whatever the user has stated."""
    kernels = kernel_library(map(tflm_name, symbols)) or REFERENCE
    config = with_project(replace(config, target=replace(config.target, kernels=kernels.name)), None)
    return _with_names(config, " ".join(symbols), lambda name: False)


def _with_names(config: Config, names: str, mentions: Callable[[str], bool]) -> Config:
    before = config.target
    config = settled(config, read_age(names, mentions, before))
    if not before.kernel_set.has_chips:
        return config
    config = _with_esp_nn(config, names)
    is_dated_by_link = config.target.release != before.release
    return settled(config, read_esp_quirks(names, config.target, is_dated_by_link=is_dated_by_link))


def _contradicted(config: Config, fact: Fact) -> Config:
    return replace(config, contradictions=(*config.contradictions, fact))
