"""What a link shows of how its TFLM was built."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from budget.config import Config
from budget.config.settling import settled, with_project
from budget.evidence import Reading
from budget.firmware import Firmware, Link
from budget.forecast.linked import logs
from budget.records.report import Fact
from budget.target import ANSI, CMSIS_NN, Quirk, version_numbers

SOURCE = "the link"
_SCRATCH_SIZE = r"esp_nn_get_(conv|depthwise_conv|softmax)_scratch_size_([a-z0-9]+)"
_LAST_WITH_GENERIC_SOFTMAX = (1, 2, 0)  # on the S3


def with_build(firmware: Firmware) -> Firmware:
    """The firmware with the settings that its link shows, and the ESP-IDF project that the link lies in."""
    assert firmware.link
    return firmware._replace(config=_settled(firmware.config, firmware.link))


def _settled(config: Config, link: Link) -> Config:
    config = settled(config, _options(link, config))
    if not config.models:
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
    if not link.footprint.has_tflm:
        return config
    if config.target.kernel_set.has_chips:
        config = _with_esp_nn(config, " ".join(s for s in link.image.symbols() if "esp_nn_get" in s))
    if config.target.release in ("", "current"):
        config = settled(config, _age(link, config))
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
    is_run = config.run_limits or config.measure.results or any(model.measured for model in config.models)
    if footprint.has_tflm and not is_run:
        found["logging"] = logs(footprint)
    return (Reading(name, value, SOURCE) for name, value in found.items() if value is not None)


def _with_esp_nn(config: Config, symbols: str) -> Config:
    variants = dict(sorted(re.findall(_SCRATCH_SIZE, symbols)))  # the plain C of each comes first
    if not variants:
        return config
    tuned = [Reading("chip", variant, SOURCE) for variant in variants.values() if variant.startswith("esp32")]
    is_plain = set(variants.values()) == {ANSI}
    config = settled(config, [*tuned, Reading("esp_nn", ANSI if is_plain else "", SOURCE)])
    version, softmax = version_numbers(config.target.esp_nn), variants.get("softmax")
    if version and softmax and config.target.chip == "esp32s3":
        if softmax == "opt" and version > _LAST_WITH_GENERIC_SOFTMAX:
            return _contradicted(config, Fact("esp_nn", "1.2.0 or earlier", SOURCE))
        if softmax == "esp32s3" and version <= _LAST_WITH_GENERIC_SOFTMAX:
            return _contradicted(config, Fact("esp_nn", "later than 1.2.0", SOURCE))
    return config


def _age(link: Link, config: Config) -> Iterator[Reading]:
    """By virtual functions, which the linker keeps. What a link cannot show is taken to be at its worst."""
    symbols = " ".join(link.image.symbols())

    def has(name: str) -> bool:
        return name in symbols or link.image.mentions(name)

    if has("SetAlternateProfiler"):
        if not config.target.release:
            yield Reading("release", "current", SOURCE)
        return
    if not (has("SimpleMemoryAllocator") or (has("InvokeSubgraph") and has("AllocateTempTfLiteTensor"))):
        return
    is_of_2022, is_cmsis = not has("SingleArenaBufferAllocator"), config.target.kernels == CMSIS_NN.name
    has_new_lstm = has("arm_lstm_unidirectional_s8") if is_cmsis else has("CreateGateParams")
    lacks = {
        Quirk.NO_PER_CHANNEL: not (has("FullyConnectedPerChannel") or has("arm_fully_connected_wrapper_s8")),
        Quirk.OLD_LSTM: not has_new_lstm,
        Quirk.ONE_PLAN: not has("MicroInterpreterContext"),
        Quirk.OLD_PLANNER: is_of_2022 and not has("MarkAllocationLifetimes"),
        Quirk.EVERY_ZERO_POINT: is_of_2022 and not has("MicroContext"),
        Quirk.DENSE_MULTIPLIERS: is_of_2022 and is_cmsis and has("MicroContext"),
        Quirk.ERROR_REPORTER: not has("MicroInterpreterContext"),
    }
    yield Reading("release", "early" if is_of_2022 and not has("MicroResourceVariables") else "older", SOURCE)
    yield Reading("quirks", tuple(sorted(str(quirk) for quirk, is_so in lacks.items() if is_so)), SOURCE)


def _contradicted(config: Config, fact: Fact) -> Config:
    return replace(config, contradictions=(*config.contradictions, fact))
