"""The TFLM build that a forecast table describes."""

from dataclasses import dataclass

KERNEL_NAMES = {"cmsis-nn": "CMSIS-NN", "esp-nn": "ESP-NN"}


@dataclass(frozen=True, slots=True)
class Build:
    """Its fields are keys of stored tables and reports: add one only with a default, and never rename one."""

    core: str
    kernels: str
    logging: bool  # whether it keeps its error strings
    optimize: str  # "size" if its kernels were compiled for size, else "default"
    compiler: str
    tflm: str  # the version, which only the user can tell; else the start of the library's SHA-256
    c_library: str = ""  # empty if the table leaves it out
    short_enums: bool = True

    def __str__(self) -> str:
        facts = (
            f"TFLM {self.tflm} for {self.core}",
            f"{KERNEL_NAMES.get(self.kernels, self.kernels)} kernels",
            f"logging {'on' if self.logging else 'off'}",
            "optimised for size" if self.optimize == "size" else "default optimisation",
            self.compiler,
            self.c_library or "no C library",
        )
        return ", ".join(filter(None, facts))
