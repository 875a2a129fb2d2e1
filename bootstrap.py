"""Set up what this repository needs, then run the arguments in that environment:

    python bootstrap.py scons BOARD=stm32f411
    python bootstrap.py pytest

It makes .venv and, where it may, installs Debian's Arm cross compiler. What is there is left alone.
It needs no shell, and `./bootstrap` only finds a Python to start it with.
"""

import hashlib
import os
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
COMMANDS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = COMMANDS / ("python.exe" if os.name == "nt" else "python")
INSTALLED = VENV / "installed"  # says what the environment holds
COMPILER = "arm-none-eabi-g++"
TOOLCHAIN = ("gcc-arm-none-eabi", "libnewlib-arm-none-eabi", "libstdc++-arm-none-eabi-newlib")


def main(command: "list[str]") -> int:
    """Set up what the command needs, run it, and return its exit status."""
    if sys.version_info < (3, 11):  # noqa: UP036
        fail("Python 3.11 or later is needed.")
    program = command[0] if command else "scons"
    if not has_environment():
        make_environment()
    # Building needs only the package. Anything else is taken to be development, and gets its tools too.
    install_package("" if program in ("scons", "budget") else "[dev]")
    if program != "budget":
        install_toolchain()
    if not command:
        say("ready. Run it again with a command, such as: scons BOARD=stm32f411")
        return 0
    os.environ.update(VIRTUAL_ENV=str(VENV), PATH=f"{COMMANDS}{os.pathsep}{os.environ.get('PATH', '')}")
    found = shutil.which(program) or fail(f"{program} was not found.")
    if os.name != "nt":
        os.execv(found, command)
    # Windows's exec would not wait for the command. Ctrl-C reaches it too, and it needs time to tidy up.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call([found, *command[1:]])


def has_environment() -> bool:
    """Whether .venv works. Its scripts name its folder, so one that was moved or copied does not."""
    pip = COMMANDS / f"pip{PYTHON.suffix}"
    is_in_place = pip.is_file() and os.fsencode(VENV) in pip.read_bytes()
    return is_in_place and succeeds(PYTHON, "-c", "", is_silent=True)


def make_environment() -> None:
    """Make an empty .venv."""
    if not find_spec("ensurepip") and not install_debian_packages("python3-venv"):
        fail(f"{sys.executable} cannot make virtual environments. Run: sudo apt-get install python3-venv")
    say("making .venv")
    # An activated .venv cannot be what clears itself.
    if not succeeds(getattr(sys, "_base_executable", sys.executable), "-m", "venv", "--clear", VENV):
        fail("could not make .venv")


def install_package(extras: str) -> None:
    """Install this checkout into .venv, unless that was done since pyproject.toml last changed."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if holds(INSTALLED, f"{wanted}{extras}") or holds(INSTALLED, f"{wanted}[dev]"):
        return
    say(f"installing tflm-budget{extras} into .venv")
    pip = PYTHON, "-m", "pip", "install", "--disable-pip-version-check"
    if not succeeds(*pip, "--editable", f"{ROOT}{extras}"):
        fail("pip could not install the Python packages")
    # pip compiles what it copies, but not an editable package, and Python may be told to save no bytecode.
    succeeds(PYTHON, "-m", "compileall", "-q", ROOT / "budget", ROOT / "site_scons")
    INSTALLED.write_text(f"{wanted}{extras}\n", encoding="utf-8")


def install_toolchain() -> None:
    """Install the Arm cross compiler, or say how to. Only firmware needs it, so its absence stops nothing."""
    if has_toolchain() or install_debian_packages(*TOOLCHAIN):
        return
    if shutil.which("apt-get"):
        say(f"the Arm cross compiler is missing. Run: sudo apt-get install {' '.join(TOOLCHAIN)}")
    else:
        say(f"the Arm cross compiler is missing. Put the Arm GNU Toolchain's {COMPILER} on PATH.")


def has_toolchain() -> bool:
    """Whether the compiler is there with its two libraries, which Debian packs apart."""
    # GCC prints a bare name for a file that it lacks.
    asks = ([COMPILER, f"-print-file-name={name}"] for name in ("libc_nano.a", "libstdc++_nano.a"))
    answers = (subprocess.run(ask, capture_output=True, check=False).stdout.strip() for ask in asks)
    return bool(shutil.which(COMPILER)) and all(b"/" in answer or b"\\" in answer for answer in answers)


def install_debian_packages(*names: str) -> bool:
    """Install packages as root, or through a sudo that asks for no password. Returns whether that worked."""
    if not shutil.which("apt-get"):
        return False
    as_root = ("env",) if os.geteuid() == 0 else ("sudo", "-n", "env")
    if not succeeds(*as_root, "true", is_silent=True):
        return False
    say(f"installing {' '.join(names)}")
    # One unreachable source fails the update, though the packages may well come from another.
    succeeds(*as_root, "apt-get", "update")
    install = "apt-get", "install", "--yes", "--no-install-recommends"
    return succeeds(*as_root, "DEBIAN_FRONTEND=noninteractive", *install, *names)


def succeeds(*command: "str | Path", is_silent: bool = False) -> bool:
    """Run a step, and keep its chatter out of the way unless it fails."""
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    except OSError:
        return False
    if done.returncode and not is_silent:
        sys.stderr.buffer.write(done.stdout)
    return not done.returncode


def holds(file: Path, line: str) -> bool:
    """Whether a file exists, and is this one line."""
    return file.is_file() and file.read_text(encoding="utf-8") == f"{line}\n"


def say(text: str) -> None:
    """Print a line on standard error, after this script's name."""
    print(f"bootstrap: {text}", file=sys.stderr, flush=True)


def fail(text: str) -> NoReturn:
    """Say why the set-up cannot go on, and exit."""
    say(text)
    sys.exit(2)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
