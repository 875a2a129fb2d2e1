"""The header with the arena's size and the static_asserts that guard it. It is valid C and C++."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.arena.result import Arena
from budget.codegen.age import Concerns, age_checks
from budget.codegen.assumptions import target_checks
from budget.codegen.text import comment_text, header_file, section_attribute
from budget.names import Names, array_names
from budget.target import ALIGNMENT, Target


class Array(NamedTuple):
    """An array that the header declares: the arena, or one part of it."""

    minimum: int
    size: int
    limit: int | None = None
    section: str | None = None
    part: str = ""

    @property
    def title(self) -> str:
        """The array's name in a message, such as "arena" or "non-persistent arena"."""
        return array_names(self.part).variable.replace("_a", " a").replace("_", "-")

    def macro(self, names: Names) -> str:
        """Return the start of the names of the array's macros, such as KWS_ARENA."""
        return f"{names.macro}_{array_names(self.part).variable.upper()}"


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
    parts: Sequence[Array] = (),
    one_at_a_time: bool = False,
    of_models: Sequence[str] = (),
) -> str:
    """Return the text of `<name>_arena.h`.

    `size` is the minimum with its margin, or the user's fixed size. If it is below the minimum or above
    `limit`, the header is still made, and does not compile. For a shared arena, `members` has each model's
    number of resource variables, in the order of allocation. A split arena has `parts`. `of_models` are
    further paragraphs, on each model's plan.
    """
    names, concerns = Names(name), concerns or Concerns()
    whole = Array(arena.minimum, size, limit, section)
    if members:
        arena = replace(arena, resource_variables=(max if one_at_a_time else sum)(members.values()))
    texts = [
        _figures(names, arena, target, whole, parts),
        _helpers(names),
        *(_size_checks(names, array, bool(concerns.minimum)) for array in parts or [whole]),
    ]
    if parts and limit is not None:
        texts.append(_limit_check(names, whole)[0])
    texts += [
        target_checks(names, target, include_prefix, () if arena.is_measured else arena.options),
        age_checks(names, concerns, include_prefix),
        _declarations(names, parts or [whole]),
    ]
    if members:
        texts.append(_members(members, one_at_a_time, arena.is_baked))
    texts += of_models
    return header_file(names.arena_header, "\n\n".join(text.strip() for text in texts if text))


def _figures(names: Names, arena: Arena, target: Target, whole: Array, parts: Sequence[Array]) -> str:
    m = names.macro
    how = "Measured on a library with" if arena.is_measured else "Computed for"
    facts = [
        f"{'Baked for' if arena.is_baked else how} {target}.",
        f"Head {arena.head} + tail {arena.tail} = {arena.used} bytes in use. Minimum: {arena.reason}.",
    ]
    if arena.at_most:
        facts.append("An upper bound: the most that any TFLM of that description needs.")
    if arena.unknown:
        facts = [f"Not computed: the memory of {', '.join(arena.unknown)} is not known for {target}."]
    if parts:
        facts.append("In two arrays: give MicroAllocator::Create the persistent one, and then the other.")
    if arena.separate_variables and arena.resource_variables:
        facts.append("Create the MicroResourceVariables on another allocator: there is no room for it here.")
    if arena.declared:
        facts.append(f"With the memory that was declared for {', '.join(arena.declared)}.")
    comment = "\n * ".join(line for fact in facts for line in textwrap.wrap(comment_text(fact), 100))
    limit_line = "".join(
        f"#define {a.macro(names)}_LIMIT {a.limit}\n" for a in (whole, *parts) if a.limit is not None
    )
    minimums = "\n".join(f"#define {array.macro(names)}_MINIMUM {array.minimum}" for array in (whole, *parts))
    sizes = "\n".join(
        f"#ifndef {array.macro(names)}_SIZE\n#define {array.macro(names)}_SIZE {array.size}\n#endif"
        for array in parts or [whole]
    )
    if parts:
        sizes += f"\n#define {m}_ARENA_SIZE ({' + '.join(f'({part.macro(names)}_SIZE)' for part in parts)})"
    if arena.fast_scratch:
        limit_line += (
            "/* The least that ethosu_init() may be given as fast memory, if it is given any. */\n"
            f"#define {m}_FAST_SCRATCH_SIZE {arena.fast_scratch}\n"
        )
    return f"""
#include <stddef.h>
#include <stdint.h>

/* {comment} */
{minimums}
#define {m}_ARENA_ALIGNMENT {ALIGNMENT}
#define {m}_RESOURCE_VARIABLE_COUNT {arena.resource_variables}
{limit_line}
/* To override the size, define this for the whole build. */
{sizes}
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


def _size_checks(names: Names, array: Array, checks_age: bool) -> str:
    m, name, a, minimum = names.macro, names.name, array.macro(names), array.minimum
    size_checks = [
        f"""{m}_ASSERT_(({a}_SIZE) >= {a}_MINIMUM,
    {_size_is(names, array)}
    "but the model needs {minimum}. Raise {a}_SIZE, or the arena's size in budget.yaml.");"""
    ]
    buffer_checks = [
        f"""{m}_ASSERT_(sizeof(buffer) >= {a}_MINIMUM || ({a}_SIZE) < {a}_MINIMUM,
      "{name}: " #buffer " is smaller than the {minimum} bytes that the model needs. "
      "Declare it as an array of {a}_SIZE bytes.")""",
        # TFLM rounds the start of the arena up, so a buffer that may be misaligned needs that much more.
        f"""{m}_ASSERT_(sizeof(buffer) < {a}_MINIMUM || {m}_ALIGNMENT_OF_(buffer) >= {ALIGNMENT} ||
      sizeof(buffer) >= {a}_MINIMUM + {ALIGNMENT},
      "{name}: " #buffer " is not {ALIGNMENT}-aligned, so the model needs {minimum + ALIGNMENT} bytes. "
      "Declare it alignas({ALIGNMENT}), or make it that large.")""",
    ]
    if array.limit is not None:
        of_size, of_buffer = _limit_check(names, array)
        size_checks.append(of_size)
        buffer_checks.append(of_buffer)
    if checks_age:
        size_checks.append(f'#define {m}_CHECK_AGE_(size) {m}_ASSERT_(1, "") /* replaced below */')
        usable = f"sizeof(buffer) - ({m}_ALIGNMENT_OF_(buffer) >= {ALIGNMENT} ? 0 : {ALIGNMENT})"
        buffer_checks.insert(0, f"{m}_CHECK_AGE_({usable})")
    check = f"{m}_CHECK_{array_names(array.part).variable.upper()}"
    macro = f"#define {check}(buffer)\n  " + ";\n  ".join(buffer_checks)
    comment = f"\n/* Check an array that you declare yourself: {check}(tensor_arena); */"
    return "\n".join([*size_checks, comment, macro.replace("\n", " \\\n")])


def _size_is(names: Names, array: Array) -> str:
    return f'"{names.name}: the {array.title} is " {names.macro}_TEXT_({array.macro(names)}_SIZE) " bytes, "'


def _limit_check(names: Names, array: Array) -> tuple[str, str]:
    """Return two assertions of an array's limit: on the header's own size, and on a buffer of the user's.

    The second holds where the first fails, so that the compiler names the fault once.
    """
    m, a = names.macro, array.macro(names)
    cure = (
        "Make the arena or its margin smaller"
        if array.minimum <= (array.limit or 0)
        else "Use a smaller model"
    )
    over = f'"over its limit of {array.limit} (the model needs {array.minimum}). "'
    over += f'\n    "{cure}, or raise the limit in budget.yaml."'
    return (
        f"{m}_ASSERT_(({a}_SIZE) <= {a}_LIMIT,\n    {_size_is(names, array)}\n    {over});",
        f"{m}_ASSERT_(sizeof(buffer) <= {a}_LIMIT || ({a}_SIZE) > {a}_LIMIT,\n"
        f'    "{names.name}: " #buffer " is " {over})',
    )


def _declarations(names: Names, arrays: Sequence[Array]) -> str:
    m, name = names.macro, names.name
    constants, declared, in_cpp, in_c = (list[str]() for _ in range(4))
    for array in arrays:
        variable, k = array_names(array.part)
        a, placed = array.macro(names), section_attribute(array.section)
        constants += (f"constexpr size_t k{k}{what} = {a}_{what.upper()};" for what in ("Minimum", "Size"))
        declared.append(f"alignas({ALIGNMENT}) extern uint8_t {variable}[k{k}Size];")
        in_cpp.append(f"alignas({ALIGNMENT}) {placed}uint8_t {name}::{variable}[{name}::k{k}Size]")
        in_c.append(f"_Alignas({ALIGNMENT}) {placed}uint8_t {name}_{variable}[{a}_SIZE]")
    lines, statements = "\n".join, "; \\\n  ".join
    return f"""
/* Or write {m}_DEFINE_ARENA; in one source file, outside any namespace or function. */
#ifdef __cplusplus

namespace {name} {{

{lines(constants)}
constexpr size_t kArenaAlignment = {m}_ARENA_ALIGNMENT;
constexpr int kResourceVariableCount = {m}_RESOURCE_VARIABLE_COUNT;

{lines(declared)}

}}  // namespace {name}

#define {m}_DEFINE_ARENA {statements(in_cpp)}

#else

#define {m}_DEFINE_ARENA {statements(in_c)}

#endif
"""


def _members(members: Mapping[str, int], one_at_a_time: bool, is_baked: bool) -> str:
    macros = "".join(
        f"#define {Names(name).macro}_RESOURCE_VARIABLE_COUNT {n}\n" for name, n in members.items()
    )
    constants = "".join(
        f"namespace {name} {{ constexpr int kResourceVariableCount = {n}; }}\n" for name, n in members.items()
    )
    turns = "The models take turns in the head: running one overwrites the inputs and outputs of the others."
    how = f"""Create one tflite::MicroAllocator on the arena. Then give each model its resource variables, its
 * interpreter and its AllocateTensors() call, in this order: {", ".join(members)}.
 * {turns}"""
    if is_baked:
        how = turns
    elif one_at_a_time:
        how = f"""The arena holds one of these models at a time: {", ".join(members)}.
 * For the next, make a new tflite::MicroAllocator, new resource variables and a new interpreter."""
    return f"""
/* {how} */
{macros}#ifdef __cplusplus
{constants}#endif
"""
