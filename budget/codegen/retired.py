"""What takes the place of a generated file that the settings can no longer make."""

from budget.codegen.routines import routines_options, routines_source
from budget.codegen.text import BANNER, header_file
from budget.names import ROUTINES_OPTIONS, ROUTINES_SOURCE


def retired_text(file_name: str) -> str:
    """Return a header that stops the compiler, or a source or linker options that add nothing.

    So a build that lists the file, or compiles the whole folder, goes on unless it uses what was there.
    """
    if file_name == ROUTINES_SOURCE:
        return routines_source(())
    if file_name == ROUTINES_OPTIONS:
        return routines_options(())
    if file_name.endswith((".cc", ".cpp")):
        header = f"{file_name.rpartition('.')[0]}.h"
        return f'{BANNER}\n/* The settings no longer make the array of "{header}". */\n'
    fix = "Stop including it, or correct the settings and generate again."
    return header_file(file_name, f'#error "The settings no longer make {file_name}. {fix}"')
