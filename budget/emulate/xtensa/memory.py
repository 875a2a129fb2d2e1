"""The interpreter's memory: pages that are made on first use, with a view of them for each width."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from budget.emulate.cpu import PAGE, BadAccess, Trap, Watch, WriteHook, report_write

_FORMATS: dict[int, Literal["B", "H", "I"]] = {1: "B", 2: "H", 4: "I"}


class _Range(NamedTuple):
    size: int
    writable: bool
    executable: bool


class _Views(dict[int, Any]):
    """The views of one width, by page number.

    Translated code indexes these directly, so only a page's first use costs a call.
    """

    def __init__(self, make: Callable[[int, int], Any], width: int) -> None:
        self._make, self._width = make, width

    def __missing__(self, number: int) -> Any:
        view = self[number] = self._make(number, self._width)
        return view


class _Watched(NamedTuple):
    """A stand-in for the view of a page that has a watch on it, which passes each write to `store`."""

    store: Callable[[int, int, int], None]
    address: int
    width: int

    def __setitem__(self, index: int, value: int) -> None:
        self.store(self.address + index * self.width, self.width, value)


class Memory:
    """The address space of an Xtensa core.

    Translated code indexes `loads` and `stores` for aligned access.
    """

    def __init__(self) -> None:
        self.supply: Callable[[int], bool] = lambda address: False
        self.loads = {width: _Views(self._for_loads, width) for width in _FORMATS}
        self.stores = {width: _Views(self._for_stores, width) for width in _FORMATS}
        self._ranges: dict[int, _Range] = {}
        self._pages: dict[int, bytearray] = {}
        self._watches: list[Watch] = []

    def map(self, address: int, size: int, *, writable: bool, executable: bool) -> None:
        """Add a range, whose pages are made when first used. Raises Trap if it overlaps another."""
        if any(
            start < address + size and address < start + each.size for start, each in self._ranges.items()
        ):
            raise Trap(f"memory at 0x{address:08x}, which the emulator uses itself")
        self._ranges[address] = _Range(size, writable, executable)

    def unmap(self, address: int, size: int) -> None:
        """Remove the range that starts at this address, with its pages and their views."""
        del self._ranges[address]
        for number in [number for number in self._pages if 0 <= number * PAGE - address < size]:
            for table in (self._pages, *self.loads.values(), *self.stores.values()):
                table.pop(number, None)

    def read(self, address: int, size: int) -> bytes:
        """Return bytes for the host. Raises BadAccess outside every range, without asking `supply`."""
        pages = range(address // PAGE, (address + size - 1) // PAGE + 1) if size else ()
        whole = b"".join(self._page(number, "read") for number in pages)
        return whole[address % PAGE : address % PAGE + size]

    def write(self, address: int, content: bytes) -> None:
        """Write bytes for the host: no watch sees them, and the range need not be writable."""
        done = 0
        while done < len(content):
            number, offset = divmod(address + done, PAGE)
            part = content[done : done + PAGE - offset]
            self._page(number, "write")[offset : offset + len(part)] = part
            done += len(part)

    def is_code(self, address: int) -> bool:
        """Whether the address lies in an executable range."""
        found = self._range(address)
        return bool(found and found.executable)

    def watch(self, start: int, end: int, handler: WriteHook) -> Callable[[], None]:
        """Call `handler` for the program's writes to this range, and return the function that ends that."""

        def change(how: Callable[[Watch], None]) -> None:
            how((start, end, handler))
            for views in self.stores.values():
                views.clear()

        change(self._watches.append)
        return lambda: change(self._watches.remove)

    def load(self, address: int, width: int) -> int:
        """Read an unsigned value of `width` bytes for the program, at any alignment, as an ESP32 allows."""
        places = (divmod(each, PAGE) for each in range(address, address + width))
        return int.from_bytes([self.loads[1][number][offset] for number, offset in places], "little")

    def store(self, address: int, width: int, value: int) -> None:
        """Write a value of `width` bytes for the program, at any alignment.

        Raises BadAccess if it may not.
        """
        for number in {address // PAGE, (address + width - 1) // PAGE}:
            self.stores[1][number]  # which checks that it may be written
        self.store_bytes(address, value.to_bytes(width, "little"))

    def store_bytes(self, address: int, content: bytes) -> None:
        """Tell the watches of a write, and then make it."""
        report_write(self._watches, address, content)
        self.write(address, content)

    def _range(self, address: int) -> _Range | None:
        return next((each for start, each in self._ranges.items() if 0 <= address - start < each.size), None)

    def _page(self, number: int, kind: str, *, by_program: bool = False) -> bytearray:
        if number not in self._pages:
            if not (self._range(number * PAGE) or (by_program and self.supply(number * PAGE))):
                raise BadAccess(kind, number * PAGE)
            self._pages[number] = bytearray(PAGE)
        return self._pages[number]

    def _for_loads(self, number: int, width: int) -> memoryview:
        return memoryview(self._page(number, "read", by_program=True)).cast(_FORMATS[width])

    def _for_stores(self, number: int, width: int) -> memoryview | _Watched:
        page, address = self._page(number, "write", by_program=True), number * PAGE
        found = self._range(address)
        if not (found and found.writable):
            raise BadAccess("protected", address)
        if any(start < address + PAGE and address < end for start, end, _ in self._watches):
            return _Watched(self.store, address, width)
        return memoryview(page).cast(_FORMATS[width])
