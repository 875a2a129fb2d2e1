"""The generated files of a baked model: its source, its start-up header and an empty resolver header."""

from collections.abc import Sequence

from budget.codegen.model import model_source
from budget.codegen.resolver import registration_declarations
from budget.codegen.text import header_file, include_path
from budget.names import BAKED_NAMESPACE, Names
from budget.tflm.resolver import Registration

_ENTRIES = """bool Create(const void* model, const uint8_t* buffer, size_t size);
int AllocateTensors();
int Invoke();
int Reset();
void* Tensor(size_t index);"""


def baked_source(
    name: str,
    data: bytes,
    program: str,
    *,
    owner: str,
    state_at: int,
    size: int,
    own: Sequence[Registration] = (),
    section: str | None = None,
    include_prefix: str = "",
) -> str:
    """Return the text of `<name>_model.cc`.

    The model takes `size` bytes of the arena of `owner`, and has its state at the offset `state_at`.
    """
    declarations = (
        "".join(f"{line}\n" for line in registration_declarations(own, include_prefix)) if own else ""
    )
    entries = "".join(f"BUDGET_ENTRY {line}\n" for line in _ENTRIES.splitlines()[:3])
    return f"""{model_source(name, data, section=section)}
#ifndef __thumb__
#error "{name}: a baked model runs only on the Cortex-M of its library. Turn 'bake' off for this build."
#endif
{declarations}
// Write {Names(owner).macro}_DEFINE_ARENA; in one of your files. The tables hold addresses in that array.
namespace {owner} {{ extern uint8_t arena[]; }}

namespace {name} {{
namespace {BAKED_NAMESPACE} {{

constexpr uint8_t* kArena = ::{owner}::arena;
constexpr size_t kStateAt = {state_at}, kArenaEnd = {size};

// The gate's run finds the model by these functions, so they keep their names and arguments under LTO too.
#ifdef __clang__
#define BUDGET_ENTRY __attribute__((noinline, used))
#else
#define BUDGET_ENTRY __attribute__((noinline, noclone, used))
#endif
{entries}
{program}

}}  // namespace {BAKED_NAMESPACE}
}}  // namespace {name}
"""


def baked_startup(
    name: str, *, owner: str, inputs: int, outputs: int, size: int, tensor_size: int, include_prefix: str
) -> str:
    """Return the text of `<name>_startup.h`. The model takes `size` bytes of the arena of `owner`."""
    paths = (
        include_path(Names(owner).arena_header),
        include_path("tensorflow/lite/micro/micro_interpreter.h", include_prefix),
    )
    includes = "".join(f"#include {path}\n" for path in paths)
    baked = BAKED_NAMESPACE
    body = f"""
{includes}
static_assert(sizeof(TfLiteTensor) == {tensor_size},
    "{name}: its library has another TfLiteTensor. Define TF_LITE_STATIC_MEMORY just if that build does.");

namespace {name} {{
namespace {baked} {{
{_ENTRIES}
}}  // namespace {baked}

// The baked model. Its methods do what those of tflite::MicroInterpreter do.
class Interpreter {{
 public:
  TfLiteStatus AllocateTensors() {{ return static_cast<TfLiteStatus>({baked}::AllocateTensors()); }}
  TfLiteStatus Invoke() {{ return static_cast<TfLiteStatus>({baked}::Invoke()); }}
  TfLiteStatus Reset() {{ return static_cast<TfLiteStatus>({baked}::Reset()); }}
  TfLiteStatus initialization_status() const {{ return kTfLiteOk; }}
  size_t arena_used_bytes() const {{ return {size}; }}

  size_t inputs_size() const {{ return {inputs}; }}
  TfLiteTensor* input(size_t index) {{ return index < inputs_size() ? Tensor(index) : nullptr; }}
  TfLiteTensor* input_tensor(size_t index) {{ return input(index); }}
  template <class T>
  T* typed_input_tensor(int index) {{ return Data<T>(input(index)); }}

  size_t outputs_size() const {{ return {outputs}; }}
  TfLiteTensor* output(size_t index) {{ return index < outputs_size() ? Tensor({inputs} + index) : nullptr; }}
  TfLiteTensor* output_tensor(size_t index) {{ return output(index); }}
  template <class T>
  T* typed_output_tensor(int index) {{ return Data<T>(output(index)); }}

 private:
  static TfLiteTensor* Tensor(size_t index) {{ return static_cast<TfLiteTensor*>({baked}::Tensor(index)); }}
  template <class T>
  static T* Data(TfLiteTensor* tensor) {{
    using namespace ::tflite;
    return tensor && tensor->type == typeToTfLiteType<T>() ? static_cast<T*>(tensor->data.data) : nullptr;
  }}
}};

// The baked model, ready for AllocateTensors(). Null unless it is given kModelData and {owner}::arena.
inline Interpreter* CreateInterpreter(const void* model, uint8_t* buffer, size_t size) {{
  static Interpreter interpreter;
  return {baked}::Create(model, buffer, size) ? &interpreter : nullptr;
}}

}}  // namespace {name}
"""
    return header_file(Names(name).startup_header, body)


def baked_resolver(name: str) -> str:
    """Return the text of `<name>_resolver.h` for baked models. It exists so that no build changes."""
    return header_file(
        Names(name).resolver_header, "// A baked model needs no resolver. Call its CreateInterpreter()."
    )
