"""The header that starts an interpreter without a planner's search, and without destructors."""

import textwrap
from collections.abc import Sequence

from budget.arena.result import Arena
from budget.codegen.text import header_file, include_path
from budget.names import Names
from budget.records.link import PARTS
from budget.records.models import Buffer
from budget.target import round_up

_HEADERS = ("memory_planner/micro_memory_planner.h", "micro_interpreter.h", "micro_resource_variable.h")
_FACTOR = 16_777_619


def startup_header(
    name: str, resolver: str, arena: Arena | None, *, owner: str, is_split: bool, include_prefix: str
) -> str:
    """Return the text of `<name>_startup.h`.

    `resolver` and the arena's `owner` name the model itself, or its group. `arena` has the plan to store.
    Where that is not known to the byte, it is None, and TFLM makes its own.
    """
    names = Names(owner)
    paths = [include_path(names.arena_header), include_path(Names(resolver).resolver_header)]
    paths += (include_path(f"tensorflow/lite/micro/{header}", include_prefix) for header in _HEADERS)
    includes = "".join(f"#include {path}\n" for path in paths)
    arrays = [(part, f"{part}_size") for part in PARTS] if is_split else [("buffer", "size")]
    parameters = ", ".join(f"uint8_t* {buffer}, size_t {size}" for buffer, size in arrays)
    allocator = "  ::tflite::MicroAllocator* allocator = ::tflite::MicroAllocator::Create("
    allocator += ", ".join(map(", ".join, arrays))
    create = f"{allocator});"
    if arena:
        create = f"""#ifdef {names.macro}_SKIP_TARGET_CHECK  // on another target, buffers have other sizes
{create}
#else
  alignas(StoredPlan) static unsigned char planner[sizeof(StoredPlan)];
{allocator}, ::new (planner) StoredPlan);
#endif"""
    body = f"""
#include <new>

{includes}
namespace {name} {{
{_planner(arena) if arena else ""}
// An interpreter with the model's ops and resource variables, ready for AllocateTensors(), or null if an op
// cannot be added. Nothing here is ever destroyed, so no destructor and no atexit is linked.
inline ::tflite::MicroInterpreter* CreateInterpreter(const void* model, {parameters}) {{
  using Resolver = ::{resolver}::OpResolver;
  alignas(Resolver) static unsigned char resolver[sizeof(Resolver)];
  Resolver* ops = ::new (resolver) Resolver;
  if (::{resolver}::RegisterOps(*ops) != kTfLiteOk) return nullptr;
{create}
  ::tflite::MicroResourceVariables* variables = nullptr;
  if (kResourceVariableCount > 0) {{
    variables = ::tflite::MicroResourceVariables::Create(allocator, kResourceVariableCount);
  }}
  using Interpreter = ::tflite::MicroInterpreter;
  alignas(Interpreter) static unsigned char interpreter[sizeof(Interpreter)];
  return ::new (interpreter) Interpreter(::tflite::GetModel(model), *ops, allocator, variables);
}}

}}  // namespace {name}
"""
    return header_file(Names(name).startup_header, body)


def checksum(buffers: Sequence[Buffer]) -> int:
    """Return a 32-bit hash of the buffers' sizes and lifetimes, as the generated planner computes it.

    The buffers must be in the order in which TFLM tells its planner of them.
    """
    total = 1
    for buffer in buffers:
        for value in (round_up(buffer.size), buffer.first, buffer.last):
            total = (total * _FACTOR + value) % 2**32
    return total


def _planner(arena: Arena) -> str:
    offsets = [buffer.offset for buffer in arena.buffers] or [0]
    kind = "uint16_t" if max(offsets) < 2**16 else "uint32_t"
    rows = textwrap.fill(", ".join(map(str, offsets)), 100, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return f"""
// The offsets that TFLM's planner would find. With any other buffers, AllocateTensors() fails.
class StoredPlan final : public ::tflite::MicroMemoryPlanner {{
 public:
  TfLiteStatus AddBuffer(int size, int first, int last) override {{
    checksum_ = ((checksum_ * kFactor + size) * kFactor + first) * kFactor + last;
    ++count_;
    return kTfLiteOk;
  }}
  TfLiteStatus AddBuffer(int size, int first, int last, int) override {{
    return AddBuffer(size, first, last);
  }}
  TfLiteStatus GetOffsetForBuffer(int index, int* offset) override {{
    static const {kind} offsets[] = {{
{rows}}};
    if (count_ != {len(arena.buffers)} || checksum_ != {checksum(arena.buffers)}u) return kTfLiteError;
    *offset = offsets[index];
    return kTfLiteOk;
  }}
  size_t GetMaximumMemorySize() override {{ return {arena.head}; }}
  int GetBufferCount() override {{ return count_; }}
  bool preserves_all_tensors() const override {{ return false; }}
  static void operator delete(void*) {{}}  // or the virtual destructor would link the heap

 private:
  static constexpr uint32_t kFactor = {_FACTOR};
  uint32_t checksum_ = 1;
  int count_ = 0;
}};
"""
