"""Add owned bytes up into components, parts and contributors."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from budget.footprint.classify import File, base_name
from budget.footprint.result import Component, Contributor, Memory, Part
from budget.linkmap.image import file_name


class Tally:
    def __init__(self) -> None:
        self._bytes: dict[tuple[str, str, str, str], list[int]] = defaultdict(lambda: [0, 0])
        self._ops: dict[str, tuple[str, ...]] = {}

    def add(self, component: str, part: str, symbol: str, file: str, memory: Memory, size: int) -> None:
        self._bytes[component, part, symbol, file][memory == "sram"] += size

    def serves(self, part: str, ops: tuple[str, ...]) -> None:
        """Record the ops behind a part of `kernels`."""
        self._ops[part] = ops

    def symbols(self) -> set[str]:
        return {symbol for _, _, symbol, _ in self._bytes}

    def components(self, order: Sequence[str], readable: Mapping[str, str]) -> tuple[Component, ...]:
        # Symbols are merged after demangling, as a constructor has several mangled names.
        tree: dict[str, dict[str, dict[tuple[str, str], Contributor]]] = defaultdict(
            lambda: defaultdict(dict)
        )
        for (component, part, symbol, file), (flash, sram) in self._bytes.items():
            key = readable.get(symbol, symbol), file
            rows = tree[component][readable.get(part, part)]
            if earlier := rows.get(key):
                flash, sram = flash + earlier.flash, sram + earlier.sram
            rows[key] = Contributor(*key, flash, sram)
        return tuple(self._component(name, tree[name]) for name in dict.fromkeys(order) if name in tree)

    def _component(self, name: str, rows: Mapping[str, Mapping[tuple[str, str], Contributor]]) -> Component:
        parts = []
        for part, by_key in rows.items():
            contributors = sorted(by_key.values(), key=lambda c: (-c.flash - c.sram, c.symbol, c.object))
            flash, sram = sum(c.flash for c in contributors), sum(c.sram for c in contributors)
            ops = self._ops.get(part, ()) if name == "kernels" else ()
            parts.append(Part(part, flash, sram, tuple(contributors), ops))
        parts.sort(key=lambda part: (-part.flash - part.sram, part.name))
        return Component(name, sum(p.flash for p in parts), sum(p.sram for p in parts), tuple(parts))


def short_names(files: Iterable[File]) -> dict[File, str]:
    """Each file without its folders, or with the last one where two loose objects would get the same name."""
    sharing: dict[str, list[File]] = defaultdict(list)
    for archive, member in files:
        sharing[file_name(base_name(archive), base_name(member))].append((archive, member))
    return {
        (archive, member): name if archive or len(group) == 1 else "/".join(member.split("/")[-2:])
        for name, group in sharing.items()
        for archive, member in group
    }
