"""A Zephyr build folder with only the files and the options that are read."""

import json

from tests import trees

TFLM = "TENSORFLOW_LITE_MICRO=y TENSORFLOW_LITE_MICRO_CMSIS_NN_KERNELS=y"
MEMORY = "XIP=y FLASH_BASE_ADDRESS=0x8000000 FLASH_SIZE=512 SRAM_BASE_ADDRESS=0x20000000 SRAM_SIZE=128"
CORTEX_M = f'BOARD_TARGET="kit@2.0/chip" SOC="chip" ARM=y CPU_CORTEX_M=y {MEMORY}'
M4 = f"{CORTEX_M} CPU_CORTEX_M4=y FPU=y {TFLM}"
HOST = 'BOARD_TARGET="native_sim/native/64" ARCH_POSIX=y TENSORFLOW_LITE_MICRO=y'


def kconfig(options):
    """Of two values for one option, the later counts."""
    return "# CONFIG_DEBUG is not set\n" + "".join(f"CONFIG_{option}\n" for option in options.split())


def build(folder, options=M4, flags=None):
    """With `flags`, it is configured to the end, and compiles TFLM with them."""
    tree = trees.tree(folder / "tree", trees.CURRENT | {"kernels/cmsis_nn/conv.cc": ";"})
    modules = f'"cmsis":"/none":""\n"tflite-micro":"{tree.as_posix()}":""\n'
    trees.write(folder, {"zephyr/.config": kconfig(options), "zephyr_modules.txt": modules})
    if flags is not None:
        sources = {
            "tflite-micro": "/w/tensorflow/lite/micro/micro_interpreter.cc",
            "cmsis-nn": "/w/Source/NNSupportFunctions/arm_nntables.c",
        }
        rows = [
            {
                "directory": str(folder),
                "command": f"/sdk/g++ {flags} -o modules/{name}/CMakeFiles/m__{name}.dir/a.obj -c {file}",
                "file": file,
            }
            for name, file in sources.items()
        ]
        (folder / "compile_commands.json").write_text(json.dumps(rows))
    return folder
