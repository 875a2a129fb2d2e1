"""Find the code outside TFLM that uses its kernels' library."""

import re

from budget.footprint.classify import file_of, tflm_files
from budget.linkmap.image import Image, file_name
from budget.names import TRAP_PREFIX
from budget.target import CMSIS_NN


def callers_of_cmsis_nn(image: Image) -> list[str]:
    """The linked files, other than TFLM's, that the map's cross references show to use CMSIS-NN."""
    pieces = [piece for piece in image.pieces() if piece.object and not piece.symbol.startswith(TRAP_PREFIX)]
    others = {file_name(*file) for file in set(map(file_of, pieces)) - tflm_files(pieces)}
    uses = (use for use in image.references().uses if use.user in others)
    return sorted(
        {use.user for use in uses if re.match(CMSIS_NN.symbols, use.symbol.removeprefix(TRAP_PREFIX))}
    )
