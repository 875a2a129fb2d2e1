"""The header that starts an interpreter without a planner's search, and without destructors."""

import textwrap
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from budget.arena.planner import UNPLACED
from budget.arena.result import Arena
from budget.codegen import stamps
from budget.codegen.text import header_file, include_path
from budget.model.graph import Graph
from budget.names import Names
from budget.records.link import PARTS
from budget.target import CMSIS_NN, Target, round_up

_HEADERS = ("memory_planner/micro_memory_planner.h", "micro_interpreter.h", "micro_resource_variable.h")
_FACTOR = 16_777_619


class Plan(NamedTuple):
    """A plan to store, with the model and the build that it is for."""

    graph: Graph
    arena: Arena
    target: Target
    is_shown: bool  # the tree or the project shows these kernels, so the compiler need not


def startup_header(
    name: str, resolver: str, plan: Plan | None, *, owner: str, is_split: bool, include_prefix: str
) -> str:
    """Return the text of `<name>_startup.h`.

    `resolver` and the arena's `owner` name the model itself, or its group. Where the plan is not known to
    the byte, `plan` is None, and TFLM makes its own.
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
    if plan:
        create = f"""#ifdef {names.macro}_SKIP_TARGET_CHECK  // on another target, buffers have other sizes
{create}
#else
  alignas(StoredPlan) static unsigned char planner[sizeof(StoredPlan)];
{allocator}, ::new (planner) StoredPlan);
#endif"""
    body = f"""
#include <new>

{includes}{_checks(name, owner, plan) if plan else ""}
namespace {name} {{
{_planner(plan) if plan else ""}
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


def checksum(graph: Graph, arena: Arena) -> int:
    """Return a 32-bit hash of all that TFLM tells its planner, as the generated planner computes it.

    TFLM's own planner knows nothing else, so it would give any model with this hash the same offsets.
    """
    total = 1
    for value in _told(graph, arena):
        total = (total * _FACTOR + value) % 2**32
    return total


def _told(graph: Graph, arena: Arena) -> Iterator[int]:
    """Yield each buffer's offset in the offline plan, if it has one, and then its size and its lifetime."""
    firsts = [0, *accumulate(len(subgraph.tensors) for subgraph in graph.subgraphs)]
    for buffer in arena.buffers:
        if graph.offline_offsets and buffer.kind == "tensor":
            offset = graph.offline_offsets[firsts[buffer.subgraph] + buffer.index]
            if offset != UNPLACED:
                yield offset
        yield from (round_up(buffer.size), buffer.first, buffer.last)


def _checks(name: str, owner: str, plan: Plan) -> str:
    """Return the lines that stop the compiler if the table is for another model or other kernels.

    The arena's header checks the rest of the build. It allows a missing -DCMSIS_NN, which a table cannot.
    """
    model, placed = stamps.model_stamp(plan.graph), stamps.plan_stamp(plan.graph, plan.arena, plan.target)
    checks = stamps.in_startup_header(name, owner, model, placed)
    if plan.target.kernels == CMSIS_NN.name and not plan.is_shown:
        fix = f"Compile with -D{CMSIS_NN.macro}, or correct 'kernels:' in budget.yaml."
        checks += f"""
#ifndef {CMSIS_NN.macro}
#error "{name}: the stored plan is only for {CMSIS_NN.title} kernels. {fix}"
#endif"""
    return f"\n#ifndef {Names(owner).macro}_SKIP_TARGET_CHECK\n{checks}\n#endif\n"


def _planner(plan: Plan) -> str:
    arena = plan.arena
    offsets = [buffer.offset for buffer in arena.buffers] or [0]
    kind = "uint16_t" if max(offsets) < 2**16 else "uint32_t"
    rows = textwrap.fill(", ".join(map(str, offsets)), 100, initial_indent=" " * 8, subsequent_indent=" " * 8)
    return f"""
// The offsets that TFLM's planner would find. With other buffers or another offline plan, as a
// different model has, AllocateTensors() fails.
class StoredPlan final : public ::tflite::MicroMemoryPlanner {{
 public:
  TfLiteStatus AddBuffer(int size, int first, int last) override {{
    checksum_ = ((checksum_ * kFactor + size) * kFactor + first) * kFactor + last;
    ++count_;
    return kTfLiteOk;
  }}
  TfLiteStatus AddBuffer(int size, int first, int last, int offline_offset) override {{
    checksum_ = checksum_ * kFactor + offline_offset;
    return AddBuffer(size, first, last);
  }}
  TfLiteStatus GetOffsetForBuffer(int index, int* offset) override {{
    static const {kind} offsets[] = {{
{rows}}};
    if (count_ != {len(arena.buffers)} || checksum_ != {checksum(plan.graph, arena)}u) return kTfLiteError;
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
