"""What flags and build variables say. Each field names its flag and its key."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple, get_args

from budget.config.entry import Entry, from_flags
from budget.config.settings import RUN_LIMITS
from budget.errors import BudgetError, printable
from budget.target import KERNEL_SETS

PER_MODEL = "models.*."  # the start of a key that is set under each model
# The groups of flags that commands take whole.
MODELS, BUILD, MEASURED, RUN = (
    "models and limits",
    "how TFLM is built",
    "measured figures",
    "the emulated run",
)

# The keys that collect their values.
_LISTS = ("persistent", "scratch", "accept", "objects", "archives", "symbols")


class Setting(NamedTuple):
    """How a field of `Overrides` is typed as a flag, and which key of budget.yaml it stands for."""

    flag: str  # with its aliases and then its metavar: "--out DIR"
    key: str  # "tflm.simd"; empty where the loader takes the field itself
    help: str
    group: str = ""
    example: str = ""  # for a list of NAME.KEY=VALUE, each of which sets a key under `key`


def _one(*setting: str) -> Any:
    return field(default=None, metadata={"setting": Setting(*setting)})


def _many(*setting: str) -> Any:
    return field(default=(), metadata={"setting": Setting(*setting)})


@dataclass(frozen=True)
class Overrides:
    """What flags or build variables say. Whatever is left as None or empty comes from budget.yaml.

    Text is read as the same key in the file would be, and refused in the same words.
    """

    # fmt: off
    board: str | None = _one("--board NAME", "board", "one of 'budget boards' (default: budget.yaml's)")
    core: str | None = _one(
        "--core CORE", "", "as cortex-m55 or xtensa; sets --simd and the enums (default: the board's)", BUILD)
    kernels: str | None = _one(
        "--kernels SET", "kernels", f"{', '.join(KERNEL_SETS)} (default: the build's)", BUILD)
    logging: bool | None = _one("--logging", "logging", "error strings are kept (default: they are)", BUILD)
    optimize: str | None = _one(
        "--optimize LEVEL", "tflm.optimize", "default (upstream's, kernels at -O2) or size (all -Os)", BUILD)
    static_memory: bool | None = _one(
        "--static-memory", "tflm.static_memory", "TF_LITE_STATIC_MEMORY is defined (default: it is)", BUILD)
    short_enums: bool | None = _one(
        "--short-enums", "tflm.short_enums", "enums take the fewest bytes (default: on Arm cores)", BUILD)
    simd: str | None = _one(
        "--simd SIMD", "tflm.simd", "CMSIS-NN's code: plain, dsp or mve (default: the core's, or dsp)", BUILD)
    cmsis_nn_for: str | None = _one(
        "--cmsis-nn-for GOAL", "tflm.cmsis_nn_for",
        "OPTIMIZE_KERNELS_FOR: speed, size or neither (default: speed; with MVE, the largest)", BUILD)
    compiler: str | None = _one(
        "--compiler NAME", "tflm.compiler", "gcc (the default, also for Clang) or armclang", BUILD)
    tflm: Path | None = _one("--tflm DIR", "tflm.path", "your TFLM tree, to check against and measure with")
    specialise: bool | None = _one(
        "--no-specialise --no-specialize", "specialise",
        "register CMSIS-NN's general kernels even where smaller, typed ones would do")
    # These replace the file's. Each keeps the settings of its name or its path.
    models: tuple[Path, ...] = _many(
        "--model FILE", "", "a model that the firmware runs (default: those in budget.yaml)")
    names: tuple[str, ...] = _many(
        "--name NAME", "", "the C++ namespace of each model in turn (default: from its file's name)", MODELS)
    share: tuple[str, ...] = _many("--share WHAT", "", "resolver or arena: one for all the models", MODELS)
    margin: str | None = _one(
        "--margin SIZE", "models.*.arena.margin", "added to the minimum arena (default: 10%)", MODELS)
    arena_size: str | None = _one(
        "--arena-size SIZE", "models.*.arena.size", "a fixed arena, instead of a margin", MODELS)
    shrink: bool | None = _one("--shrink", "", "use each model as 'budget shrink' would write it", MODELS)
    arena_source: str | None = _one(
        "--arena-source SOURCE", "models.*.arena.source", "computed (the default) or measured", MEASURED)
    inputs: tuple[Path, ...] = _many(
        "--input FILE", "models.*.inputs", "raw bytes for each input in turn (default: noise)", RUN)
    table: Path | None = _one(
        "--table FILE", "tflm.table",
        "a forecast table from 'budget calibrate', or a TFLM library, in place of the shipped tables")
    tflm_lib: Path | None = _one(
        "--tflm-lib FILE", "tflm.library", "your TFLM library (default: the only one in the tree)", RUN)
    measurement: Path | None = _one(
        "--measurement FILE", "measure.results", "the JSON of 'budget measure', in place of a run", MEASURED)
    measure_cxx: str | None = _one(
        "--cxx PROGRAM", "measure.cxx", "the compiler (default: arm-none-eabi-g++)", RUN)
    measure_sources: tuple[Path, ...] = _many(
        "--source FILE", "measure.sources", "a source, object or archive with kernels of your own", RUN)
    measure_include: tuple[Path, ...] = _many("--include DIR", "measure.include", "a folder of headers", RUN)
    measure_flags: tuple[str, ...] = _many(
        "--flag FLAG", "measure.flags", "for the compiler and the linker, as --flag=-DNAME", RUN)
    max_instructions: str | None = _one(
        "--max-instructions COUNT", "measure.max_instructions",
        "the count at which one node is taken to be stuck (default: by its size)", RUN)
    model_symbol: str | None = _one(
        "--model-symbol NAME", "models.*.symbols.model", "the model's array, in a map or in C source", MODELS)
    arena_symbol: str | None = _one(
        "--arena-symbol NAME", "models.*.symbols.arena", "the model's arena, if it is not the generated one")
    limits: tuple[str, ...] = _many(
        "--limit NAME.MEMORY=SIZE", "limits",
        "a limit, as total.flash=128K, arena.sram=25%, CONV_2D.flash=9K, stack=2K or regions.CCM=60K",
        MODELS, "kernels.flash=40K")
    ops: tuple[str, ...] = _many(
        "--op OP.KEY=VALUE", "ops", "an op's registration, header, persistent or scratch bytes, or accept",
        MODELS, "MY_OP.scratch=512")
    components: tuple[str, ...] = _many(
        "--component NAME.KEY=PATTERN", "components",
        "a component of your own, by its objects, archives or symbols: radio.archives=libble.a",
        "", "radio.archives=libble.a")
    growth: tuple[str, ...] = _many(
        "--growth NAME.MEMORY=SIZE", "growth", "a limit on growth, as total.flash=2K or kernels.flash=5%",
        "", "total.flash=2K")
    baseline: Path | None = _one("--baseline REPORT", "", "an earlier report.json or map, to show the change")
    strict: bool | None = _one("--strict", "strict", "fail on whatever could not be established", MODELS)
    accept: tuple[str, ...] = _many(
        "--accept KIND[:SUBJECT]", "accept",
        "what may stay unverified, besides the file's: a whole kind, or one as arena-on-heap:kws", MODELS)
    esp_nn: str | None = _one(
        "--esp-nn VERSION", "tflm.esp_nn", "ESP-NN's version, or ansi; implies --kernels esp-nn", BUILD)
    variables: str | None = _one(
        "--variables WHERE", "models.*.arena.variables",
        "separate: the table of resource variables is on another allocator, as in ESPHome", MODELS)
    overlap: bool | None = _one(
        "--overlap", "", "shrink each model, and let its outputs overwrite inputs that are dead", MODELS)
    run: bool | None = _one("--run", "run", "run the firmware on an emulated core (default: it is run)")
    warn: tuple[str, ...] = _many(
        "--warn LEVEL", "warn", "a level that only warns: 90% of each limit, or total.flash=100K",
        MODELS, "total.flash=100K")
    label: str | None = _one("--label TEXT", "", "a name for the report, such as its commit")
    variant: str | None = _one("--variant NAME", "", "one of budget.yaml's variants, such as debug")
    build_type: str | None = _one(
        "--build-type NAME", "", "for build systems: use the variant of this name, if there is one")
    build: Path | None = _one(
        "--build DIR", "", "a Zephyr build folder to read (default: that of the map, or else build/)")
    # fmt: on


SETTINGS: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Overrides)}


def value_type(name: str) -> tuple[Any, bool]:
    """Return the type of a field's values, and whether it takes several."""
    annotation = Overrides.__annotations__[name]  # `T | None` or `tuple[T, ...]`
    return get_args(annotation)[0], get_args(annotation)[1] is ...


def as_entry(overrides: Overrides, *, per_model: bool = False) -> Entry:
    """Return the overrides as budget.yaml would have them: at its top, or under each model."""
    top: dict[str, Any] = {}
    for name, setting in SETTINGS.items():
        value = getattr(overrides, name)
        if setting.key and setting.key.startswith(PER_MODEL) == per_model and value not in (None, (), []):
            *sections, key = setting.key.removeprefix(PER_MODEL).split(".")
            section = reduce(lambda outer, inner: outer.setdefault(inner, {}), sections, top)
            if key == "warn" and len(value) == 1 and "=" not in value[0]:
                section[key] = value[0]  # a share of each limit, as 90%
            elif setting.example:
                section[key] = _assignments(value, setting)
            else:
                section[key] = value
    return from_flags(top)


def _assignments(texts: Sequence[str], setting: Setting) -> dict[str, Any]:
    """Return `NAME.KEY=VALUE` flags as a mapping of mappings.

    A limit on a run, as `stack=2K`, names no key.
    """
    values: dict[str, Any] = {}
    whole: dict[str, str] = {}
    for text in texts:
        left, equals, value = text.partition("=")
        name, _, key = left.strip().rpartition(".")
        if setting.key in ("limits", "warn", "growth") and not name and key in RUN_LIMITS:
            whole[key] = value
        elif not (name and key and equals):
            raise BudgetError(
                f"'{printable(text)}' is not NAME.KEY=VALUE", fix=f"Write it like {setting.example}."
            )
        else:
            keys = values.setdefault(name, {})
            keys[key] = [*keys.get(key, ()), value] if key in _LISTS else value
    return values | whole
