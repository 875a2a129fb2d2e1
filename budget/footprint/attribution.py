"""Give every byte of an Image to one component."""

from collections.abc import Sequence

from budget.footprint.hints import Bank, ModelSymbols, UserComponent
from budget.footprint.result import Footprint
from budget.linkmap.image import Image


def attribute(
    image: Image,
    *,
    components: Sequence[UserComponent] = (),
    models: Sequence[ModelSymbols] = (),
    banks: Sequence[Bank] = (),
) -> Footprint:
    raise NotImplementedError
