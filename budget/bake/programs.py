"""Link the two programs that can run a model: the baked one, and one with TFLM's interpreter."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from budget.bake.linked import Linked
from budget.bake.result import Interpreted
from budget.emulate.library.build import Recipe, Work, compile_source, kept_object

NAME = "model"  # of the baked source that is linked
ARENA = 0x7A00_00D0
SYMBOLS = {
    "Call": "_ZN5model5baked4CallEPKPKv",
    "AllocateTensors": "_ZN5model5baked15AllocateTensorsEv",
    "Invoke": "_ZN5model5baked6InvokeEv",
    "Reset": "_ZN5model5baked5ResetEv",
    "Tensor": "_ZN5model5baked6TensorEj",
    "tables": "_ZN5model5baked7kTablesE",
    "data": "_ZN5model10kModelDataE",
}

_HERE = Path(__file__).parent
_CODE, _DATA = 0x0A00_00B0, 0x2400_00C0


def link_baked(recipe: Recipe, folder: Path, files: Mapping[str, str], kernels: Sequence[Path]) -> Linked:
    """Compile and link the generated `files` of a model called `NAME`, with the user's own kernels."""
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    sources = (folder / name for name in files if name.endswith(".cc"))
    objects = [compile_source(recipe, source, source.with_suffix(".o")) for source in sources]
    options = [f"-Wl,-u,{symbol}" for symbol in SYMBOLS.values()]
    options.append(f"-Wl,--defsym=_ZN5model5arenaE={ARENA:#x}")
    return _link(recipe, folder / "baked.elf", [*objects, *kernels], *options)


def compile_interpreted(recipe: Recipe, folder: Path, meanwhile: Work) -> None:
    """Compile the program that `price_interpreted` links. `folder` holds the probe's resolver."""
    kept_object(recipe, _HERE / "interpreted.cc", folder / "interpreted.o", meanwhile=meanwhile)


def price_interpreted(recipe: Recipe, folder: Path, kernels: Sequence[Path], model_size: int) -> Interpreted:
    """Return the Flash of the model on the interpreter."""
    linked = _link(recipe, folder / "interpreted.elf", [folder / "interpreted.o", *kernels])
    return Interpreted(linked.flash + model_size, sum(c_library(linked).values()))


def c_library(linked: Linked) -> dict[str, int]:
    """Return the Flash of each file that a program has from the C library or the compiler's."""
    sizes = Counter[str]()
    for each in (e for e in linked.extents if e.member and e.file.endswith(".a") and not e.is_writable):
        if not linked.is_from_library(each.start):
            sizes[each.member] += each.end - each.start
    return dict(sizes)


def _link(recipe: Recipe, elf: Path, objects: Sequence[Path], *options: str) -> Linked:
    stand_ins = compile_source(recipe, _HERE / "stand_ins.cc", elf.with_name("stand_ins.o"))
    return Linked(recipe, [stand_ins, *objects], elf, _CODE, _DATA, *options)
