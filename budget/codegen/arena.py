"""The header with the arena's size and the static_asserts that guard it. It is valid C and C++."""

import textwrap
from collections.abc import Mapping
from dataclasses import replace

from budget.arena.result import Arena
from budget.codegen.age import Concerns, age_checks
from budget.codegen.assumptions import target_checks
from budget.codegen.text import comment_text, header_file, section_attribute
from budget.names import Names
from budget.target import ALIGNMENT, Target


def arena_header(
    name: str,
    arena: Arena,
    target: Target,
    *,
    size: int,
    limit: int | None = None,
    section: str | None = None,
    include_prefix: str = "",
    members: Mapping[str, int] | None = None,
    concerns: Concerns | None = None,
) -> str:
    """`<name>_arena.h`.

    `size` is the minimum with its margin, or the user's fixed size. If it is below the minimum or above
    `limit`, the header is still made, and does not compile. For a shared arena, `members` has each model's
    number of resource variables, in the order of allocation.
    """
    names, concerns = Names(name), concerns or Concerns()
    if members:
        arena = replace(arena, resource_variables=sum(members.values()))
    parts = (
        _figures(names, arena, target, size, limit),
        _helpers(names),
        _size_checks(names, arena.minimum, limit, bool(concerns.minimum)),
        target_checks(names, target, include_prefix),
        age_checks(names, concerns, include_prefix),
        _declarations(names, section),
        *([_members(members)] if members else []),
    )
    return header_file(names.arena_header, "\n\n".join(part.strip() for part in parts if part))


def _figures(names: Names, arena: Arena, target: Target, size: int, limit: int | None) -> str:
    m = names.macro
    facts = [
        f"{'Measured on a library with' if arena.is_measured else 'Computed for'} {target}.",
        f"Head {arena.head} + tail {arena.tail} = {arena.used} bytes in use. Minimum: {arena.reason}.",
        *["An upper bound: at most this much on a TFLM of that age."] * arena.at_most,
    ]
    if arena.unknown:
        facts = [f"Not computed: the memory of {', '.join(arena.unknown)} is not known for {target}."]
    if arena.separate_variables and arena.resource_variables:
        facts.append("Create the MicroResourceVariables on another allocator: there is no room for it here.")
    if arena.declared:
        facts.append(f"With the memory that was declared for {', '.join(arena.declared)}.")
    comment = "\n * ".join(line for fact in facts for line in textwrap.wrap(comment_text(fact), 100))
    limit_line = "" if limit is None else f"#define {m}_ARENA_LIMIT {limit}\n"
    if arena.fast_scratch:
        limit_line += (
            "/* The least that ethosu_init() may be given as fast memory, if it is given any. */\n"
            f"#define {m}_FAST_SCRATCH_SIZE {arena.fast_scratch}\n"
        )
    return f"""
#include <stddef.h>
#include <stdint.h>

/* {comment} */
#define {m}_ARENA_MINIMUM {arena.minimum}
#define {m}_ARENA_ALIGNMENT {ALIGNMENT}
#define {m}_RESOURCE_VARIABLE_COUNT {arena.resource_variables}
{limit_line}
/* To override the size, define this for the whole build. */
#ifndef {m}_ARENA_SIZE
#define {m}_ARENA_SIZE {size}
#endif
"""


def _helpers(names: Names) -> str:
    m = names.macro
    return f"""
#ifdef __cplusplus
#define {m}_ASSERT_ static_assert
#else
#define {m}_ASSERT_ _Static_assert
#endif
#if defined(__GNUC__) || defined(__clang__)
#define {m}_ALIGNMENT_OF_(buffer) __alignof__(buffer)
#else
#define {m}_ALIGNMENT_OF_(buffer) 1 /* unknown, so assume the worst */
#endif
#define {m}_QUOTE_(text) #text
#define {m}_TEXT_(macro) {m}_QUOTE_(macro)
"""


def _size_checks(names: Names, minimum: int, limit: int | None, checks_age: bool) -> str:
    m, name = names.macro, names.name
    size_is = f'"{name}: the arena is " {m}_TEXT_({m}_ARENA_SIZE) " bytes, "'
    size_checks = [
        f"""{m}_ASSERT_(({m}_ARENA_SIZE) >= {m}_ARENA_MINIMUM,
    {size_is}
    "but the model needs {minimum}. Raise {m}_ARENA_SIZE, or the arena's size in budget.yaml.");"""
    ]
    buffer_checks = [
        f"""{m}_ASSERT_(sizeof(buffer) >= {m}_ARENA_MINIMUM,
      "{name}: " #buffer " is smaller than the {minimum} bytes that the model needs. "
      "Declare it as an array of {m}_ARENA_SIZE bytes.")""",
        # TFLM rounds the start of the arena up, so a buffer that may be misaligned needs that much more.
        f"""{m}_ASSERT_(sizeof(buffer) < {m}_ARENA_MINIMUM || {m}_ALIGNMENT_OF_(buffer) >= {ALIGNMENT} ||
      sizeof(buffer) >= {m}_ARENA_MINIMUM + {ALIGNMENT},
      "{name}: " #buffer " is not {ALIGNMENT}-aligned, so the model needs {minimum + ALIGNMENT} bytes. "
      "Declare it alignas({ALIGNMENT}), or make it that large.")""",
    ]
    if limit is not None:
        fix = (
            "Make the arena or its margin smaller, or raise the limit in budget.yaml."
            if minimum <= limit
            else "Use a smaller model, or raise the limit in budget.yaml."
        )
        over = f'"over its limit of {limit} (the model needs {minimum}). "\n    "{fix}"'
        size_checks.append(f"{m}_ASSERT_(({m}_ARENA_SIZE) <= {m}_ARENA_LIMIT,\n    {size_is}\n    {over});")
        buffer_checks.append(
            f'{m}_ASSERT_(sizeof(buffer) <= {m}_ARENA_LIMIT,\n    "{name}: " #buffer " is " {over})'
        )
    if checks_age:
        size_checks.append(f'#define {m}_CHECK_AGE_(size) {m}_ASSERT_(1, "") /* replaced below */')
        usable = f"sizeof(buffer) - ({m}_ALIGNMENT_OF_(buffer) >= {ALIGNMENT} ? 0 : {ALIGNMENT})"
        buffer_checks.insert(0, f"{m}_CHECK_AGE_({usable})")
    macro = f"#define {m}_CHECK_ARENA(buffer)\n  " + ";\n  ".join(buffer_checks)
    comment = f"\n/* Check an array that you declare yourself: {m}_CHECK_ARENA(tensor_arena); */"
    return "\n".join([*size_checks, comment, macro.replace("\n", " \\\n")])


def _declarations(names: Names, section: str | None) -> str:
    m, name, placed = names.macro, names.name, section_attribute(section)
    return f"""
/* Or write {m}_DEFINE_ARENA; in one source file, outside any namespace or function. */
#ifdef __cplusplus

namespace {name} {{

constexpr size_t kArenaMinimum = {m}_ARENA_MINIMUM;
constexpr size_t kArenaSize = {m}_ARENA_SIZE;
constexpr size_t kArenaAlignment = {m}_ARENA_ALIGNMENT;
constexpr int kResourceVariableCount = {m}_RESOURCE_VARIABLE_COUNT;

alignas({ALIGNMENT}) extern uint8_t arena[kArenaSize];

}}  // namespace {name}

#define {m}_DEFINE_ARENA alignas({ALIGNMENT}) {placed}uint8_t {name}::arena[{name}::kArenaSize]

#else

#define {m}_DEFINE_ARENA _Alignas({ALIGNMENT}) {placed}uint8_t {name}_arena[{m}_ARENA_SIZE]

#endif
"""


def _members(members: Mapping[str, int]) -> str:
    macros = "".join(
        f"#define {Names(name).macro}_RESOURCE_VARIABLE_COUNT {n}\n" for name, n in members.items()
    )
    constants = "".join(
        f"namespace {name} {{ constexpr int kResourceVariableCount = {n}; }}\n" for name, n in members.items()
    )
    return f"""
/* Create one tflite::MicroAllocator on the arena. Then give each model its resource variables, its
 * interpreter and its AllocateTensors() call, in this order: {", ".join(members)}.
 * The models take turns in the head: running one overwrites the inputs and outputs of the others. */
{macros}#ifdef __cplusplus
{constants}#endif
"""
