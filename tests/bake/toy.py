"""A library of our own that can be baked, in library/, with models for it and a firmware that runs them."""

import functools
import shutil
import subprocess
from pathlib import Path

from budget import api
from budget.config import load_config
from budget.cores import CORES
from tests.emulate.tiny import folder
from tests.op_models import I8
from tests.shrink.networks import Network
from tests.support import ROOT

SOURCES = Path(__file__).with_name("library")
FLAGS = (
    "-Os -std=c++17 -w -fno-exceptions -fno-rtti -fno-threadsafe-statics -ffunction-sections -fdata-sections"
)
_HEADERS = (
    "debug_log memory_helpers micro_interpreter micro_resource_variable memory_planner/micro_memory_planner"
)
_METHODS = (
    "Add",
    "Conv2D",
    "Floor",
    "FullyConnected",
    "Relu",
    "Reshape",
    "Tanh",
    "Neg",
    "Abs",
    "If",
    "Custom",
)


def tool(name, *words, cwd=None):
    done = subprocess.run(
        [f"arm-none-eabi-{name}", *map(str, words)], capture_output=True, text=True, cwd=cwd
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@functools.cache
def tree():
    """The library's headers, where TFLM has its own."""
    root = folder() / "mini"
    micro = root / "tensorflow/lite/micro"
    (micro / "memory_planner").mkdir(parents=True)
    (root / "third_party/cmsis_nn").mkdir(parents=True)
    for header in SOURCES.glob("*.h"):
        shutil.copy(header, root / "third_party/cmsis_nn" if header.name.startswith("arm") else root)
    for name in _HEADERS.split():
        (micro / f"{name}.h").write_text('#include "mini.h"\n')
    # The package reads a resolver's methods from this header, and does not expand macros.
    methods = "".join(f"TfLiteStatus Add{method}();\n" for method in _METHODS)
    (micro / "micro_mutable_op_resolver.h").write_text(f'#include "mini.h"\n#if 0\n{methods}#endif\n')
    return root


def library(core="cortex-m4f", flags=""):
    return _library(core, flags)  # the cache would tell a default from the same value given


@functools.cache
def _library(core, flags):
    out = folder() / f"mini-{core}{flags}".replace(" ", "")
    out.mkdir()
    tool("g++", *CORES[core].flags, *FLAGS.split(), *flags.split(), "-c", *SOURCES.glob("*.cc"), cwd=out)
    tool("ar", "rcs", "libtensorflow-microlite.a", *sorted(out.glob("*.o")), cwd=out)
    return out / "libtensorflow-microlite.a"


def network():
    """Layers whose calls are recorded, with one among them that keeps its Eval."""
    m = Network(1)
    x = m.conv(m.conv(m.start(1, 12, 12, 4), 24), 24)
    x = m.conv(m.conv(m.each("RELU", x), 24), 1)
    weights, bias = m.weights([5, 144], I8), m.const(range(5), scale=0.0025)
    return m.finish(m.layer("FULLY_CONNECTED", [m.flat(x), weights, bias], [1, 5]))


def stateful():
    """One op counts its calls, and the other sums into a variable."""
    m = Network(2)
    x = m.each("TANH", m.start(1, 40))
    return m.finish(m.each("ADD", x, m.tensor([1, 40], I8, variable=True)))


def project(path, models, more="", *, core="cortex-m4f", flags=""):
    """Write the models and a budget.yaml. `models` has a model and its settings for each name."""
    lines = [
        "version: 1\nkernels: cmsis-nn\nboard: toy",
        f"tflm: {{path: {tree()}, library: {library(core, flags)}}}",
        f"boards: {{toy: {{core: {core}, flash: 512 KiB, sram: 128 KiB}}}}\n{more}\nmodels:",
    ]
    for name, (model, settings) in models.items():
        model.save(path / f"{name}.tflite")
        lines.append(f"  {name}: {{path: {name}.tflite, {settings}}}")
    (path / "budget.yaml").write_text("\n".join(lines))
    return load_config(path / "budget.yaml")


def firmware(config, main, *flags):
    """Generate the code, link it with this C++ and the example's start-up code, and return the ELF."""
    path, example = config.path.parent, ROOT / "examples/kws"
    api.generate(config, path / "gen", kinds=("resolver", "arena", "model", "startup"))
    (path / "main.cc").write_text(main)
    elf, core = path / "firmware.elf", config.core.flags
    tool("gcc", *core, "-Os", "-c", example / "startup.c", "-o", path / "startup.o")
    tool(
        "g++",
        *(*core, *FLAGS.split(), "-DCMSIS_NN", f"-I{tree()}", f"-I{path / 'gen'}", *flags),
        *(path / "startup.o", path / "main.cc", *sorted((path / "gen").glob("*.cc")), config.measure.library),
        *(
            "-nostartfiles",
            "--specs=nano.specs",
            "--specs=nosys.specs",
            f"-L{example}",
            "-Tstm32f411.ld",
            "-Tsections.ld",
        ),
        *(f"-Wl,--gc-sections,-Map={elf.with_suffix('.map')}", "-o", elf),
    )
    return elf
