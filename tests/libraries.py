"""A small library with the names of TFLM's and nothing of its behaviour, and real links against it."""

from tests.projects import run

M4F = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
FLAGS = ["-Os", "-ffunction-sections", "-fdata-sections", "-fno-exceptions", "-fno-rtti", "-fno-builtin"]

HEADER = """
extern "C" float expf(float);
extern "C" void* memcpy(void*, const void*, unsigned);
extern "C" int strcmp(const char*, const char*);
void MicroPrintf(const char*, ...);
namespace tflite {
struct MicroAllocator { static int Create(unsigned char*); };
struct MicroInterpreter { MicroInterpreter(unsigned char*); int AllocateTensors(); int Invoke(); int state; };
using Kernel = int (*)(float*);
Kernel Register_RELU(), Register_SOFTMAX(), Register_SOFTMAX_INT8(), Register_TANH(), Register_MAX_POOL_2D();
int ParseRelu(), ParseSoftmax(), ParsePool();
extern const int kShared[500];
// Every file that uses it has a copy, and the link keeps one.
template <int N> __attribute__((noinline)) int Inline(float* x) {
  static const int table[N] = {1, 2, 3};
  return table[int(*x)];
}
}
"""
_LOG = 'MicroPrintf("A message that several kernels share, and the linker keeps once.");'
SOURCES = {
    "micro_interpreter": """
        MicroInterpreter::MicroInterpreter(unsigned char* arena) : state(MicroAllocator::Create(arena)) {}
        int MicroInterpreter::AllocateTensors() { MicroPrintf("Failed to allocate."); return state; }
        int MicroInterpreter::Invoke() { return state + 1; }
        int NeverCalled(int i) { static const char dead[9000] = "x"; return dead[i]; }""",
    "micro_allocator": "int MicroAllocator::Create(unsigned char* a) { memcpy(a, a + 9, *a); return 0; }",
    "micro_log": "} const char* last; void MicroPrintf(const char* text, ...) { last = text; } namespace {",
    "flatbuffer_conversions": """
        int ParseRelu() { return 1; }
        int ParseSoftmax() { return 2000; }
        int ParsePool() { return 300000; }""",
    "quantization_util": "const int kShared[500] = {1};",
    "activations": f"""
        static int Eval(float* x) {{ {_LOG} return kShared[int(*x)] + Inline<200>(x); }}
        Kernel Register_RELU() {{ return Eval; }}""",
    "softmax": f"""
        static int Int8(float* x) {{ {_LOG} return kShared[int(*x)]; }}
        static int Any(float* x) {{ return Int8(x) + Inline<200>(x) + expf(*x); }}
        Kernel Register_SOFTMAX() {{ return Any; }}
        Kernel Register_SOFTMAX_INT8() {{ return Int8; }}""",
    "tanh": """
        int counts[25] = {1}, zeros[50];
        static int Eval(float* x) { return counts[int(*x)]++ + zeros[int(*x)]++; }
        Kernel Register_TANH() { return Eval; }""",
    # The constructor is kept with its file, though nothing refers to it.
    "pooling": """
        static int start = Inline<77>(nullptr);
        static int Eval(float*) { return start; }
        Kernel Register_MAX_POOL_2D() { return Eval; }""",
}
_PARSERS = {"RELU": "ParseRelu", "SOFTMAX": "ParseSoftmax", "MAX_POOL_2D": "ParsePool"}
_SCRIPT = """
MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 128K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32K }
ENTRY(main)
SECTIONS {
  .text : { *(.text*) *(.rodata*) KEEP(*(.init_array)) } > FLASH
  .data : { *(.data*) } > RAM AT > FLASH
  .bss : { *(.bss*) end = .; } > RAM
}
"""


def tool(name, *arguments, cwd):
    done = run(f"arm-none-eabi-{name}", *arguments, cwd=cwd)
    assert done.returncode == 0, done.stdout


def build_library(folder, *flags, sources=SOURCES, core=M4F):
    folder.mkdir(exist_ok=True)
    for name, text in sources.items():
        (folder / f"{name}.cc").write_text(f"{HEADER}namespace tflite {{ {text} }}\n")
    tool("g++", *core, *FLAGS, *flags, "-c", *(f"{name}.cc" for name in sources), cwd=folder)
    tool("ar", "rcs", "libtensorflow-microlite.a", *(f"{name}.o" for name in sources), cwd=folder)
    return folder / "libtensorflow-microlite.a"


def link(folder, body, *libraries, declarations="", gc=True):
    """The map of a program whose main() is `body`."""
    (folder / "main.cc").write_text(f"{HEADER}{declarations}\nvolatile int sink;\nint main() {{ {body} }}\n")
    (folder / "link.ld").write_text(_SCRIPT)
    options = ["-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", "-Tlink.ld", "-Wl,-Map=app.map"]
    options += ["-Wl,--gc-sections"] if gc else []
    tool("g++", *M4F, *FLAGS, *options, "main.cc", *libraries, "-o", "app.elf", cwd=folder)
    return folder / "app.map"


def uses(*registrations):
    """A main() that runs an interpreter with these registrations."""
    calls = [f"tflite::Register_{name.replace(':', '_')}()(nullptr)" for name in registrations]
    calls += [f"tflite::{_PARSERS[op]}()" for name in registrations if (op := name.split(":")[0]) in _PARSERS]
    calls += ["it.AllocateTensors()", "it.Invoke()", "strcmp((char*)sink, (char*)sink + 1)"]
    return "tflite::MicroInterpreter it((unsigned char*)sink); " + "".join(f"sink = {c}; " for c in calls)
