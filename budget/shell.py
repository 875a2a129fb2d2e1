"""Text for the user's shell: commands that can be pasted into it, and the encoding of its pipes."""

import os
import re
import shlex
import sys
from pathlib import Path, PurePath
from typing import Literal

_UNICORN = "unicorn>=2.1.4"


def quote(word: str | PurePath) -> str:
    """Return a word of a hint as the user's shell must get it. Every hint quotes its paths with this."""
    text, shell = word.as_posix() if isinstance(word, PurePath) else word, _shell()
    if shell == "posix":
        return shlex.quote(text)
    if re.fullmatch(r"[\w./:=+-]+", text):
        return text
    if shell == "powershell" and re.search("[$`]", text):
        return "'" + text.replace("'", "''") + "'"
    return '"' + text.replace('"', '""') + '"'  # which cmd and PowerShell read alike


def install_unicorn() -> str:
    """Return the command that installs the emulator into the environment that this program runs in."""
    home, python, package = Path(sys.prefix), quote(Path(sys.executable)), quote(_UNICORN)
    if (home / "pipx_metadata.json").exists():
        return f"pipx inject {quote(home.name)} {package}"
    if (home / "uv-receipt.toml").exists():  # `uv tool` gives an environment no pip
        return f"uv pip install --python {python} {package}"
    call = "& " if _shell() == "powershell" and python[0] in "\"'" else ""  # or it would be only a string
    return f"{call}{python} -m pip install {package}"


def use_utf8_in_pipes() -> None:
    """Have stdout and stderr give a pipe or a file what a report's own file gets: UTF-8, with bare newlines.

    A terminal keeps its encoding, and shows what that lacks as escapes.
    """
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            piped = {} if stream.isatty() else {"encoding": "utf-8", "newline": "\n"}
            stream.reconfigure(errors="backslashreplace", **piped)


def _shell() -> Literal["posix", "cmd", "powershell"]:
    # Git Bash and MSYS2 set MSYSTEM. Of Windows's own two shells, only cmd sets PROMPT.
    if sys.platform != "win32" or "MSYSTEM" in os.environ:
        return "posix"
    return "cmd" if "PROMPT" in os.environ else "powershell"
