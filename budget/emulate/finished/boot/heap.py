"""Watch a firmware's allocators without replacing them."""

import math
from functools import partial
from typing import NamedTuple

from budget.emulate.finished import services
from budget.emulate.finished.boot.board import Board
from budget.emulate.runner import Span
from budget.errors import printable

_TASK_MAKERS = ("xTaskCreate", "osThreadNew", "osThreadCreate")


class Request(NamedTuple):
    """A request for memory that was answered with null."""

    size: int
    allocator: str
    caller: str
    is_of_set_up: bool  # TFLM made it, or a function that leads there
    is_constant: bool
    guesses: int  # until then


class Heap:
    """The blocks that are in use, and the requests that have failed."""

    def __init__(self, board: Board) -> None:
        self.blocks: dict[int, int] = {}  # the end of each, by its start
        self.refused: list[Request] = []
        self.tasks: dict[int, str] = {}  # by block: the name of the FreeRTOS task that it was taken for
        self._board, self._task = board, ""
        image = board.image
        self._asking = image.needed | image.addresses_of(*_TASK_MAKERS)
        sizes = {
            address: factors
            for name, (factors, _) in services.ALLOCATORS.items()
            for address in image.addresses_of(name)
        }
        for address, factors in sizes.items():
            board.hook(address, partial(self._on_request, address, factors))
        for address in image.addresses_of(*services.FREES):
            board.hook(address, self._on_free)
        for address in image.addresses_of("xTaskCreate"):
            board.hook(address, self._on_task)

    def block_at(self, address: int) -> Span | None:
        """Return the smallest block that holds an address. A block may be another allocator's whole heap."""
        found = (Span(start, end) for start, end in self.blocks.items() if start <= address < end)
        return min(found, key=lambda block: block.end - block.start, default=None)

    def _on_task(self) -> None:
        def returned() -> None:
            self._task = ""

        name = self._board.code_at(self._board.cpu.argument(1), 32).partition(b"\0")[0]
        self._task = printable(name.decode(errors="replace"))
        self._board.on_return(returned)

    def _on_free(self) -> None:
        self.blocks.pop(self._board.cpu.argument(0), None)

    def _on_request(self, allocator: int, factors: tuple[int, ...]) -> None:
        board = self._board
        values, site = [board.cpu.argument(index) for index in factors], board.caller()
        size = math.prod(values)

        def returned() -> None:
            if block := board.cpu.result():
                self.blocks[block], self.tasks[block] = block + size, self._task
            elif size:
                self._refuse(size, values, allocator, site)

        board.on_return(returned)

    def _refuse(self, size: int, values: list[int], allocator: int, site: int) -> None:
        board = self._board
        # `new` aborts before it returns, so its caller is looked for on the stack.
        callers = [board.image.names.start_of(site - 1), *(each.caller for each in board.call_chain()[:1])]
        asker = next((each for each in callers if each in self._asking), None)
        if self.refused and self.refused[-1].size == size:  # one allocator has called another
            self.refused.pop()
        request = Request(
            size=size,
            allocator=board.function_at(allocator),
            caller=board.function_at(asker or site - 1),
            is_of_set_up=board.is_in_tflm or asker is not None,
            is_constant=board.image.has_constant(site, size, max(values)),
            guesses=board.guesses,
        )
        self.refused.append(request)
