"""Write an image as C++: its tables, the code that runs them, and the copies from the library."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from budget.bake.image import HAS_STATUS, Image
from budget.bake.lift import Lifter
from budget.bake.recording import HEAD, STATE, Named, Piece, Pointer, Refusal, Static, Word
from budget.codegen.text import checked
from budget.tflm.resolver import Registration

_RUNTIME = Path(__file__).with_name("runtime.inc")
_ROOTS = ("kStart", "kInvoke", "kReset", "kEnds", "kSubgraphs", "kScratch", "kGraph")
_AREAS = {"data": "D", "tables": "T", "state": "S"}
_MACROS = {
    "N(number)": "reinterpret_cast<Word>(uintptr_t{number})",
    "F(function)": "reinterpret_cast<Word>(&function)",
    "H(offset)": "(kArena + offset)",
    "S(offset)": "(kArena + (kStateAt + offset))",
    "D(offset)": "(kModelData + offset)",
    "T(offset)": "(reinterpret_cast<const char*>(kTables) + offset)",
}


def program_text(image: Image, lifter: Lifter, subgraphs: int, own: Sequence[Registration]) -> str:
    """Return the C++ that goes inside the namespace of `codegen.baked.baked_source`.

    `own` are the registrations of the user's own ops.
    """
    externals: dict[str, tuple[str, bool]] = {}  # by symbol: its name here, and whether it is a function

    def text(word: Word) -> str:
        if isinstance(word, int):
            return f"N({word})" if word else "nullptr"
        target, offset = word
        if isinstance(target, Piece):
            area, start = image.places[target]
            return f"{_AREAS[area]}({start + offset})"
        if isinstance(target, Named):
            macro = {HEAD: "H", STATE: "S"}.get(target)
            return f"{macro}({offset})" if macro else f"F({target.name})"
        if not isinstance(target, Static):
            raise Refusal(f"a kernel keeps a pointer that leads to {target.name}")
        symbol, offset, is_function = lifter.name(target.address)
        if is_function and offset:
            raise Refusal("the library is not built with -ffunction-sections")
        name, _ = externals.setdefault(symbol, (f"external{len(externals)}", is_function))
        return f"F({name})" if is_function else f"{name} + {offset}"

    words = textwrap.fill(
        ", ".join(text(word).replace(" ", "") for word in image.tables),
        110,
        initial_indent="  ",
        subsequent_indent="  ",
    )
    count = range(image.most_arguments)
    runtime = _RUNTIME.read_text(encoding="utf-8")
    runtime = runtime.replace("BUDGET_PARAMETERS", ", ".join("Word" for _ in count))
    runtime = runtime.replace("BUDGET_ARGUMENTS", ", ".join(f"step[{2 + index}]" for index in count))
    lines = [
        "using Word = const void*;",
        f"alignas(16) extern const Word kTables[{len(image.tables)}];",
        f"constexpr int {', '.join(f'{name} = {image.roots.get(name, 0)}' for name in _ROOTS)};",
        f"constexpr int kSubgraphCount = {subgraphs};",
        f"constexpr uintptr_t kHasStatus = {HAS_STATUS};",
        "",
        runtime,
        *_own_kernels(own, {w.target for w in image.tables if isinstance(w, Pointer)}),
        *(
            f'extern {f"void {name}()" if is_function else f"const char {name}[]"} __asm__("{symbol}");'
            for symbol, (name, is_function) in externals.items()
        ),
        "",
        *(f"#define {macro} {meaning}" for macro, meaning in _MACROS.items()),
        f"alignas(16) const Word kTables[{len(image.tables)}] = {{\n{words}}};",
        *(f"#undef {macro[0]}" for macro in _MACROS),
    ]
    if assembly := lifter.assembly():
        lines += [
            "",
            "// From your library: code that has no name outside its file, or that now calls a trap.",
        ]
        lines += ['__asm__(R"(', *assembly, ')");']
    return "\n".join(lines)


def _own_kernels(own: Sequence[Registration], used: set[object]) -> Iterator[str]:
    """Yield the functions that lead to the user's own kernels, which are never copied."""
    for number, registration in enumerate(own):
        function = f"::{checked(registration.specialised or '', 'function').removeprefix('::')}()"
        if Named(f"OwnEval{number}") in used:
            yield f"int OwnEval{number}(TfLiteContext* context, TfLiteNode* node) {{"
            yield f"  return {function}->invoke(context, node);\n}}"
        if Named(f"OwnReset{number}") in used:
            yield f"void OwnReset{number}(TfLiteContext* context, void* data) {{"
            yield f"  {function}->reset(context, data);\n}}"
