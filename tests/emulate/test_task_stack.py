"""A task's stack as it is read off the code: the size from its creation, and the depth from prologues."""

import functools
import random
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from budget.emulate.finished import flow
from budget.emulate.finished.calls import Calls
from budget.emulate.finished.frames import Frames
from budget.emulate.finished.names import Names
from budget.emulate.finished.setup_code import SetupCode
from budget.emulate.finished.task_stack import task_stack
from budget.emulate.finished.verdicts import of_stack
from budget.linkmap.executable import RISCV, XTENSA, Executable, Segment, read_executable
from budget.linkmap.listing import Symbol
from tests.emulate import tiny

every_target = pytest.mark.parametrize("target", tiny.TARGETS)

# Each function that is a link of a chain has C linkage, so that -fstack-usage gives it its symbol's name.
SOURCE = """
#define APART extern "C" __attribute__((noipa))
#define FRAME(size) volatile char room[size]; room[0] = input; input = room[0]
typedef void Function();
volatile int input;
Function* volatile kernel;
APART void xTaskCreate(Function*, const char*, unsigned size, void*) { input = size; }
APART void xTaskCreatePinnedToCore(Function*, const char*, unsigned size, void*) { input = size + 1; }
APART unsigned Constant() { return 5000; }
APART unsigned Variable() { return input; }
APART void Later(Function* function) { kernel = function; }
APART void Helper() { FRAME(300); }
APART void Kernel() { FRAME(100); Helper(); input = 0; }
namespace tflite {
struct MicroInterpreter { int Invoke(); int AllocateTensors(); } interpreter;
__attribute__((noipa)) int MicroInterpreter::Invoke() { FRAME(40); kernel(); return input; }
__attribute__((noipa)) int MicroInterpreter::AllocateTensors() { return input; }
}
APART void Infer() { FRAME(LOCALS); tflite::interpreter.Invoke(); input = 0; }
APART void Task() { FRAME(24); tflite::interpreter.AllocateTensors(); for (;;) Infer(); }
APART void Second() { for (;;) Infer(); }
APART void Idle() { for (;;) input = 0; }
#define CREATE(task, size) CREATOR(task, "name", size, 0)
extern "C" int main() { kernel = Kernel; CREATE(Idle, 64); START; return input; }
"""


@functools.cache
def build(target, start, locals_=200, *, esp=True, flags=()):
    """The program, and the compiler's own figure for each frame."""
    folder = Path(tempfile.mkdtemp(dir=tiny.folder()))
    (folder / "app.cc").write_text(SOURCE)
    creator = "xTaskCreatePinnedToCore" if esp else "xTaskCreate"
    words = [*tiny.TARGETS[target][1], *tiny.FLAGS.split(), *flags]
    macros = f"-DSTART={start}", f"-DLOCALS={locals_}", f"-DCREATOR={creator}"
    tiny.tool(
        target, "g++", *words, *macros, "-fstack-usage", "-c", folder / "app.cc", "-o", folder / "app.o"
    )
    tiny.tool(
        target, "g++", *words, *tiny.link_flags(target), folder / "app.o", "-lgcc", "-o", folder / "app"
    )
    rows = (line.split("\t") for line in (folder / "app.su").read_text().splitlines())
    usage = {name.partition("(")[0].split()[-1]: int(size) for name, size, _ in rows}
    return read_executable(folder / "app"), usage


def stack_of(program, measured=None):
    names, addresses = Names(program), program.addresses
    return task_stack(SetupCode(names), names, addresses["main"], [addresses["Kernel"]], measured)


def kinds(stack):
    return [each.kind for each in of_stack("model", stack, assembled(RISCV))]


def unit(target):
    return 4 if target == "arm" else 1


def assembled(core, *functions):
    """A program of these functions in hex, 256 B apart from 0x1000 on."""
    codes = [bytes.fromhex(each) for each in functions]
    content = b"".join(code.ljust(256, b"\0") for code in codes)
    symbols = tuple(Symbol(0x1000 + 256 * i, len(code), f"f{i}") for i, code in enumerate(codes))
    return Executable((Segment(0x1000, len(content), content, False),), {}, symbols, core=core)


@tiny.needs_compilers
class TestCompiled:
    @every_target
    @pytest.mark.parametrize(
        ("locals_", "level"), [(8, "-Os"), (1500, "-O0"), (3000, "-O2"), (40_000, "-Os")]
    )
    def test_frames_are_the_compilers(self, target, locals_, level):
        program, usage = build(target, "CREATE(Task, 4096)", locals_, flags=(level,))
        names = Names(program)
        frames = Frames(names, Calls(program))
        sizes = {name: frames.size(address) for address, name in names.plain.items() if name in usage}
        assert sizes == {name: usage[name] for name in sizes} and sizes["Infer"] >= locals_

    @every_target
    def test_a_roomy_stack_passes_with_the_sum_of_the_frames(self, target):
        program, usage = build(target, "CREATE(Task, 4096)")
        stack = stack_of(program)
        chain = "Task", "Infer", "tflite::MicroInterpreter::Invoke", "Kernel", "Helper"
        assert (stack.name, stack.usable) == ("the stack of the task 'Task'", 4096 * unit(target))
        assert (stack.peak, stack.at_most, kinds(stack)) == (sum(usage[each] for each in chain), True, [])
        assert stack.interrupt == {"arm": 36, "riscv": 160, "xtensa": 192}[target]

    @pytest.mark.parametrize(("target", "usable"), [("riscv", 4000), ("xtensa", None)])
    def test_plain_freertos_counts_words(self, target, usable):
        assert stack_of(build(target, "CREATE(Task, 1000)", esp=False)[0]).usable == usable

    @every_target
    def test_the_fix_is_in_words_too_where_the_task_is_given_words(self, target):
        program, _ = build(target, f"CREATE(Task, {600 // unit(target)})", 3000)
        stack = stack_of(program)
        more = -((stack.usable - stack.need) // 8) * 8
        (failure,) = of_stack("model", stack, program)
        assert failure.fix.startswith(f"Give it {more:,} B more")
        assert (f"add {more // 4:,} to its size" in failure.fix) == (target == "arm")

    @every_target
    def test_a_stack_under_the_bound_is_a_doubt_and_one_under_the_callers_fails(self, target):
        start = f"CREATE(Task, {600 // unit(target)})"
        assert kinds(stack_of(build(target, start)[0])) == ["stack-tight"]
        assert kinds(stack_of(build(target, start, 3000)[0])) == ["stack-too-small"]

    @every_target
    @pytest.mark.parametrize(
        ("start", "size"),
        [
            ("CREATE(Task, Constant())", 5000),
            ("CREATE(Task, 100000)", 100_000),
            ("CREATE(Task, 8192); CREATE(Second, 2048)", 2048),
            ("CREATE(Task, Variable())", None),
            ("CREATE(Task, input + 16)", None),
            ("CREATE(Task, input ? 16 : 4096)", None),
            ("for (int size = 16; input; size += 4096) CREATE(Task, size)", None),
            ("CREATE(Task, 16); CREATE(Task, input)", None),
            ("Later(Task)", None),
            ("Task()", None),
        ],
    )
    def test_a_size_is_certain_or_unknown(self, target, start, size):
        stack = stack_of(build(target, start)[0])
        assert (stack.usable, kinds(stack)) == (size and size * unit(target), [])

    def test_a_callback_does_not_run_on_the_stack_of_the_task_that_registers_it(self):
        stack = stack_of(build("xtensa", "CREATE(Task, 4096); Later(Infer)")[0])
        assert (stack.name, stack.usable) == ("the stack of 'Infer'", None)

    def test_without_a_call_of_invoke_there_is_no_stack(self):
        assert stack_of(build("riscv", "")[0]) is None

    def test_a_measured_depth_is_certain(self):
        program, usage = build("riscv", "CREATE(Task, 4096)")
        stack = stack_of(program, SimpleNamespace(allocate_stack=4096, inference=None))
        assert (stack.peak, kinds(stack)) == (usage["Task"] + 4096, ["stack-too-small"])

    def test_registers_that_a_routine_saves_count(self):
        program, usage = build("riscv", "CREATE(Task, 4096)", flags=("-msave-restore",))
        stack = stack_of(program)
        plain = stack_of(build("riscv", "CREATE(Task, 4096)")[0])
        assert stack.usable == 4096 and plain.peak <= stack.peak <= plain.peak + 16 * len(usage)


def test_the_frames_of_xtensas_windowed_functions():
    # ENTRY with 96 B. Then ENTRY with 32 B, MOVI A8 125, SLLI A8 8, SUB A8 SP A8 and MOVSP.
    program = assembled(XTENSA, "36c100 1df0", "364100 82a07d 808811 8081c0 101800 1df0")
    assert [flow.frame_size(program, each) for each in program.functions] == [96, 32 + 32_000]


def test_the_arguments_of_a_windowed_call():
    # ENTRY, MOVI.N A2 7, CALL8 of one that returns 9, MOV.N A12 A10, MOV.N A11 A2, MOVI.N A10 1, CALL8.
    program = assembled(XTENSA, "364100 0c72 a50f00 cd0a bd02 0c1a 250f00 1df0", "364100 0c92 1df0")
    assert flow.call_sites(program, program.functions[0])[1] == flow.Site(0x1100, (1, 7, 9, None), False)


@pytest.mark.parametrize("core", [RISCV, XTENSA, "cortex-m4"])
def test_any_bytes_can_be_followed(core):
    noise = random.Random(1)
    program = assembled(core, *(noise.randbytes(noise.randrange(200)).hex() for _ in range(200)))
    for function in program.functions:
        flow.call_sites(program, function)
        assert flow.frame_size(program, function) >= 0
