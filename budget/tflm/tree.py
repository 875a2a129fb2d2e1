"""The user's TFLM source tree: where its headers are, and what its resolver offers."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from budget.errors import BudgetError
from budget.evidence import tree as evidence
from budget.files import MIB, decode_text, read_bytes
from budget.tflm.resolver import Registration

RESOLVER_HEADER = evidence.RESOLVER_HEADER
LIBRARY = "libtensorflow-microlite.a"

# As upstream, NXP and Silicon Labs, Arm, Raspberry Pi and Zephyr name it.
_LIBRARIES = r"lib(tensorflow-microlite|tflm|tflu|pico-tflmicro|\w*tflite-micro)\.a"
_DEPENDENCY_FOLDERS = ("tensorflow/lite/micro/tools/make/downloads", "third_party", "third_party_static", "")
_DEPENDENCIES = ("", "flatbuffers/include", "gemmlowp", "ruy", "kissfft")
_METHOD = re.compile(r"TfLiteStatus\s+(Add\w+)\s*\(\s*(\)?)")
_WITHOUT_STATIC_MEMORY = re.compile(
    r"#\s*(?:ifndef\s|if\s+!\s*defined\b)[\s(]*TF_LITE_STATIC_MEMORY\b.*?(?:#\s*(?:endif|el)|\Z)", re.DOTALL
)


class TflmTree(Struct, frozen=True):
    """A TFLM source tree that the generated code is to be compiled against."""

    root: Path  # the folder that holds tensorflow/
    include_prefix: str = ""  # what the tree's own includes have in front of "tensorflow/"

    @classmethod
    def open(cls, path: Path | str) -> "TflmTree":
        """Return the tree at or under a path. Raises BudgetError if there is none."""
        path = Path(path)
        if path.is_dir() and (root := evidence.find_root(path)):
            prefix = f"{evidence.EDGE_IMPULSE}/"
            return cls(root, prefix if f'"{prefix}' in _source(root / RESOLVER_HEADER) else "")
        raise BudgetError(
            f"this is not a TFLM tree: it has no {RESOLVER_HEADER}",
            file=path,
            fix="Give the folder that holds tensorflow/.",
        )

    @property
    def resolver_header(self) -> Path:
        """The path of the header that declares MicroMutableOpResolver."""
        return self.root / RESOLVER_HEADER

    @property
    def include_dirs(self) -> tuple[Path, ...]:
        """The folders that a compiler has to search for TFLM's headers and those of its dependencies."""
        if self.include_prefix:
            return (self.root.resolve().parent,)
        folders = (self.root / folder / name for folder in _DEPENDENCY_FOLDERS for name in _DEPENDENCIES)
        return tuple(dict.fromkeys((self.root, *(folder for folder in folders if folder.is_dir()))))

    def find_library(self) -> Path | None:
        """Return the library that was built inside the tree, or None.

        More than one is an error: they differ in their needs.
        """
        # A vendor keeps its libraries beside its include folder.
        top = self.root.parent if self.root.name == "include" else self.root
        found = sorted(path for path in top.rglob("lib*.a") if re.fullmatch(_LIBRARIES, path.name))
        if len(found) > 1:
            names = ", ".join(path.relative_to(top).as_posix() for path in found)
            raise BudgetError(
                f"it holds {len(found)} libraries ({names})",
                file=self.root,
                fix="Name one with --tflm-lib, TFLM_LIB= or 'tflm: {library: FILE}'.",
            )
        return found[0] if found else None

    def resolver_text(self) -> str:
        """Return the resolver's header, without its comments."""
        return _source(self.resolver_header)

    def adapt(
        self, registrations: Iterable[Registration], *, static_memory: bool = True
    ) -> tuple[Registration, ...]:
        """Return the registrations as this tree spells them, without the specialisations that it lacks.

        Raises BudgetError for an op that its resolver cannot add.
        """
        text = self.resolver_text()
        declarations = _METHOD.findall(text)
        guarded = _WITHOUT_STATIC_MEMORY.findall(text) if static_memory else []
        dropped = {name for name, _ in _METHOD.findall("".join(guarded))}
        dropped -= {name for name, _ in _METHOD.findall(_WITHOUT_STATIC_MEMORY.sub("", text))}
        methods = {name.casefold(): name for name, _ in declarations}
        with_argument = {name for name, closed in declarations if not closed}
        adapted, missing = [], []
        for wanted in registrations:
            method = methods.get(wanted.method.casefold())
            if method is None:
                missing.append(f"{wanted.method} ({wanted.op})")
            elif method in dropped:
                raise BudgetError(
                    f"this TFLM leaves out {method} ({wanted.op}) when TF_LITE_STATIC_MEMORY is defined",
                    file=self.resolver_header,
                    fix="Build without that macro and set 'tflm: {static_memory: off}', or rewrite the model "
                    "without that op.",
                )
            elif method == "AddCustom" or (method in with_argument and self._declares(wanted)):
                adapted.append(replace(wanted, method=method))
            else:
                adapted.append(replace(wanted, method=method, specialised=None, header=None))
        if missing:
            raise BudgetError(
                f"this TFLM has no {', '.join(missing)}",
                file=self.resolver_header,
                fix="Update TFLM, or rewrite the model without that op.",
            )
        return tuple(adapted)

    def _declares(self, registration: Registration) -> bool:
        if not (registration.specialised and registration.header):
            return False
        header, function = self.root / registration.header, registration.specialised.rpartition("::")[2]
        return header.is_file() and re.search(rf"\b{function}\s*\(", _source(header)) is not None


def _source(path: Path) -> str:
    """Return a header's text without its comments."""
    return evidence.without_comments(decode_text(read_bytes(path, "header", 16 * MIB)))
