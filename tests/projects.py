"""Small projects in a temporary folder, and real scons and compilers run on them."""

import json
import os
import shutil
import subprocess
import sys
import textwrap

from msgspec.structs import replace

from budget.model.encode import encode
from budget.model.graph import Node, Tensor
from budget.model.reader import read_model
from tests.graphs import Model
from tests.support import EXAMPLE_MODEL, ROOT

DOUBLE = ROOT / "tests" / "double"
CORTEX_M4 = ["-mcpu=cortex-m4", "-mthumb"]

ENVIRONMENT = f"""
import os
import budget
DefaultEnvironment(tools=[])
env = Environment(
    tools=["cc", "cxx", "link", "ar"],
    ENV={{"PATH": os.environ["PATH"]}},
    CC="arm-none-eabi-gcc", CXX="arm-none-eabi-g++", LINK="arm-none-eabi-gcc", AR="arm-none-eabi-ar",
    CCFLAGS={[*CORTEX_M4, "-Os", "-fdata-sections", "-ffunction-sections", "-fno-exceptions"]},
    LINKFLAGS={[*CORTEX_M4, "-nostdlib", "-T", "link.ld"]},
    PROGSUFFIX=".elf", CXXCOMSTR="Compiling $TARGET", LINKCOMSTR="Linking $TARGET",
)
env.Tool(budget.generate)
"""
LINKER_SCRIPT = """
MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 64K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32K }
ENTRY(main)
SECTIONS {
  .text : { *(.text*) *(.rodata*) } > FLASH
  .bss : { *(.bss*) } > RAM
}
"""
MAIN = """
#include "net_arena.h"
#include "net_model.h"
NET_DEFINE_ARENA;
int main() { return net::arena[0] + net::kModelData[0]; }
"""
CONFIG = "board: stm32f411\nmodels: {net: {path: net.tflite}}\n"


def chain(*ops, width=256, type="float32"):
    """A model that applies these ops one after another."""
    model = Model()
    tensor = model.input([1, width], type)
    for op in ops:
        scaling = {"scale": 1 / 256, "zero_point": -128} if (op, type) == ("SOFTMAX", "int8") else {}
        operand, tensor = tensor, model.tensor([1, width], type, **scaling)
        model.op(op, [operand], [tensor], **({"beta": 1.0} if op == "SOFTMAX" else {}))
    model.outputs.append(tensor)
    return model


def run(*command, cwd=None, **environment):
    """The finished process, with both its streams in `stdout`."""
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )


class Project:
    def __init__(self, folder):
        self.folder = folder

    @classmethod
    def small(cls, folder, script, config=CONFIG):
        """One model called net, a main.cc that uses it, and `script` after a cross environment."""
        project = cls(folder)
        project.write("SConstruct", ENVIRONMENT + textwrap.dedent(script))
        project.write("budget.yaml", config)
        project.write("link.ld", LINKER_SCRIPT)
        project.write("main.cc", MAIN)
        chain("RELU").save(folder / "net.tflite")
        return project

    @classmethod
    def example(cls, folder):
        """A copy of this repository's own build."""
        for name in ("site_scons", "examples/kws"):
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("SConstruct", "budget.yaml"):
            shutil.copy(ROOT / name, folder)
        return cls(folder)

    def __truediv__(self, name):
        return self.folder / name

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(textwrap.dedent(text))

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new))

    def report(self, name="report.json"):
        return json.loads((self / name).read_text())

    def run_scons(self, *arguments):
        return run(sys.executable, "-m", "SCons", "-Q", *arguments, cwd=self.folder)

    def scons(self, *arguments, status=0):
        """What scons prints."""
        done = self.run_scons(*arguments)
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def steps(self, *arguments, status=0):
        """The steps that scons runs, each as its verb and its first file."""
        verbs = ("Generating ", "Compiling ", "Linking ", "Writing ", "Checking ")
        lines = self.scons(*arguments, status=status).splitlines()
        return {" ".join(line.split()[:2]) for line in lines if line.startswith(verbs)}


def retrained(path):
    """Save the example's model as if converted again, with a flat float input, and two more ops."""
    graph = read_model(EXAMPLE_MODEL)
    (main,) = graph.subgraphs
    (old,), count = main.inputs, len(main.tensors)
    new = Tensor(count, "features", "float32", (1, old.count))
    flat = replace(old, index=count + 1, shape=new.shape)
    first = Node(0, 0, "QUANTIZE", False, (new,), (flat,)), Node(0, 1, "RESHAPE", False, (flat,), (old,))
    nodes = (*first, *(replace(node, index=node.index + 2) for node in main.nodes))
    main = replace(main, tensors=(*main.tensors, new, flat), nodes=nodes, inputs=(new,))
    path.write_bytes(encode(replace(graph, subgraphs=(main,)), frozenset()))
    return path
