"""Give every byte of an Image to one component."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from budget.config.settings import COMPONENTS, TFLM_COMPONENTS, Component
from budget.errors import printable
from budget.footprint import kernels
from budget.footprint.buffers import Find, Placed, Role, find_buffers
from budget.footprint.classify import Owner, base_name, classify, file_of, file_owner, tflm_files
from budget.footprint.patterns import Patterns
from budget.footprint.regions import RegionLayout, Span, lay_out
from budget.footprint.result import Bank, Footprint, LinkedArray, ModelSymbols
from budget.footprint.tally import Row, Tally, add_up, short_names
from budget.linkmap.image import LTO, Image, Kind, Piece, Section
from budget.linkmap.listing import reservation
from budget.records.link import Memory
from budget.symbols import plain_name, section_symbol
from budget.target import KernelSet

_CODE = (".text", ".literal", ".iram", ".ramfunc", ".time_critical", ".ARM.ex", ".gcc_except", "i.")
_GAPS = "gaps between sections"
_INLINE = "(inline functions and templates)"
_UNNAMED_LTO = "LTO, no symbol"
_REASONS = {
    Kind.PADDING: "padding",
    Kind.LINKER: "written by the linker",
    Kind.POOL: "merged strings and constants",
    Kind.UNLISTED: "not listed in the map",
}
_EXPLANATIONS = {
    _UNNAMED_LTO: "come from link-time optimisation and have no symbol. The ELF, or -ffunction-sections and "
    "-fdata-sections on the link command, would name more of them",
    _REASONS[Kind.POOL]: "are strings and constants that lld merged. Its map does not say whose they are",
    _REASONS[Kind.UNLISTED]: "lie inside sections, but on no row of the map",
}


def attribute(
    image: Image,
    *,
    components: Sequence[Component] = (),
    models: Sequence[ModelSymbols] = (),
    banks: Sequence[Bank] = (),
) -> Footprint:
    """Regions, totals and components. Every byte that counts towards a total has exactly one owner."""
    return footprint_of(image, lay_out(image, banks), components, models)


def footprint_of(
    image: Image, layout: RegionLayout, components: Sequence[Component], models: Sequence[ModelSymbols]
) -> Footprint:
    """As `attribute`, for an image that is laid out already."""
    link = _Link(image, Patterns(components))
    placed = [
        Placed(piece, span, owner.component in ("application", "other"))
        for span in layout.spans
        if span.section and not span.is_copy
        for piece, owner in link.owned(span.section)
        if owner and not piece.section.startswith(_CODE)
    ]
    finds = find_buffers(placed, models, link.has_tflm, image.path)
    roles = {id(find.placed.piece): find.role for find in finds if not find.pointer_only}

    tally: Tally = defaultdict(list)
    for span in layout.spans:
        link.charge(span, roles, tally)
    split = COMPONENTS.index("reserved")
    rows = add_up(tally, [*COMPONENTS[:split], *(c.name for c in components), *COMPONENTS[split:]])

    def buffers(role: Role) -> tuple[LinkedArray, ...]:
        return tuple(_buffer(find) for find in finds if find.role == role)

    kernel_set = kernels.kernel_set(link.kernel_names, link.ops, link.has_lto) if link.has_tflm else None
    shows_variant = (
        kernel_set and kernel_set.has_variants and not link.has_lto and image.discards is not False
    )
    other = [(part.name, part.flash + part.sram) for row in rows if row.name == "other" for part in row.parts]
    return Footprint(
        linker=image.linker,
        flash=sum(row.flash for row in rows),
        sram=sum(row.sram for row in rows),
        regions=layout.regions,
        components=rows,
        kernels=kernel_set.name if kernel_set else None,
        simd=kernels.cmsis_variant(link.kernel_names) if shows_variant else None,
        cpu=kernels.architecture(archive for archive, _ in link.labels),
        ops=tuple(sorted(link.ops)),
        models=buffers("model"),
        arenas=buffers("arena"),
        notes=(*image.notes, *_notes(link, kernel_set, other), *_buffer_notes(finds, image)),
        static_memory=kernels.has_static_memory(image) if link.has_tflm else None,
    )


class _Link:
    """The image's input, classified."""

    def __init__(self, image: Image, patterns: Patterns) -> None:
        pieces = [p for section in image.sections for p in section.pieces if p.kind is Kind.INPUT]
        self._patterns = patterns
        self._tflm = tflm_files(pieces)
        self._owners = {id(section): self._classify(section.pieces) for section in image.sections}
        self.labels = short_names(dict.fromkeys(map(file_of, pieces)))
        self.has_lto = ("", LTO) in self.labels
        owned = [(p, owner) for s in image.sections for p, owner in self.owned(s) if owner]
        self.has_tflm = any(owner.component in ("interpreter", "allocator") for _, owner in owned)
        code = [(piece, owner) for piece, owner in owned if owner.component == "kernels"]
        self.kernel_names = {name for p, _ in code for name in (plain_name(p.symbol), base_name(p.object))}
        self.ops = set(filter(None, map(kernels.registered_op, self.kernel_names)))
        if self.has_lto or not self.ops:
            # The registrations were inlined, so take the word of the code that only one op can use.
            self.ops |= {owner.ops[0] for _, owner in code if len(owner.ops) == 1}
        self._file_rows: dict[tuple[Owner, str, str], Row] = {}

    def _classify(self, pieces: Sequence[Piece]) -> list[Owner | None]:
        tflm, known = self._tflm, Kind.INPUT
        return [
            classify(archive, member, section, symbol, (archive, member) in tflm) if kind is known else None
            for _, _, section, archive, member, symbol, kind, _ in pieces
        ]

    def owned(self, section: Section) -> Iterator[tuple[Piece, Owner | None]]:
        """Each piece with its owner; only input has one."""
        return zip(section.pieces, self._owners[id(section)], strict=True)

    def charge(self, span: Span, roles: Mapping[int, Role], tally: Tally) -> None:
        section, start, end, memory, region, _ = span
        if section is None:
            tally[Row("other", _GAPS)].append((f"({region})", "", memory, end - start))
            return
        for piece, owner in self.owned(section):
            address, size, input_section, archive, member, symbol, _, _ = piece
            if address < start and (size := size - (start - address)) <= 0:
                continue
            symbol = symbol or f"({input_section or section.name})"
            if owner is None:
                tally[_unowned_row(piece, section, memory)].append((symbol, "", memory, size))
            else:
                role = roles.get(id(piece))
                row = Row(role, plain_name(piece.symbol) or symbol) if role else self._row(piece, owner)
                tally[row].append((symbol, self.labels[archive, member], memory, size))

    def _row(self, piece: Piece, owner: Owner) -> Row:
        if self._patterns.has_symbols and (chosen := self._patterns.by_symbol(piece)):
            return Row(chosen, self._library_or_file(piece))
        key = owner, piece.archive, piece.object
        row = self._file_rows.get(key) or self._file_rows.setdefault(key, self._file_row(piece, owner))
        if row.component == "kernels":
            return Row("kernels", *kernels.row_for(plain_name(piece.symbol), owner.ops, self.ops))
        if row.component == "reserved":
            return Row("reserved", reservation(f"{piece.symbol} {piece.section}"))
        return row

    def _file_row(self, piece: Piece, owner: Owner) -> Row:
        """The row as far as the file decides it."""
        is_tflm = owner.component in TFLM_COMPONENTS
        # A pattern for the user's own files does not take the TFLM templates that were compiled into them.
        is_guest = is_tflm and (piece.archive, piece.object) not in self._tflm
        if not is_guest and (chosen := self._patterns.by_file(piece)):
            return Row(chosen, self._library_or_file(piece))
        if owner.component == "other":
            return Row("other", _UNNAMED_LTO)
        if not is_tflm:
            return Row(owner.component, self._library_or_file(piece))
        at_home = piece.object == LTO or file_owner(piece.object).component == owner.component
        return Row(owner.component, base_name(piece.object) if at_home else _INLINE)

    def _library_or_file(self, piece: Piece) -> str:
        return base_name(piece.archive) or self.labels[piece.archive, piece.object]


def _unowned_row(piece: Piece, section: Section, memory: Memory) -> Row:
    if memory == "sram" and piece.kind is Kind.PADDING and (piece.section or reservation(section.name)):
        return Row("reserved", reservation(piece.section) or section.name)
    return Row("other", _REASONS[piece.kind])


def _buffer(find: Find) -> LinkedArray:
    piece, span, _ = find.placed
    symbol = plain_name(piece.symbol) or piece.section
    return LinkedArray(
        symbol,
        piece.address,
        piece.size,
        span.region,
        span.memory,
        find.model,
        find.guessed,
        find.pointer_only,
    )


def _notes(link: _Link, kernel_set: KernelSet | None, other: list[tuple[str, int]]) -> Iterator[str]:
    if link.has_lto:
        yield "This link used LTO, so bytes are attributed by symbol, and inlined code counts for its caller."
        if link.has_tflm and not kernel_set:
            yield "The link does not show whose kernels it holds, so the setting for them is not checked."
    for reason, size in other:
        if reason in _EXPLANATIONS:
            yield f"{size:,} B of 'other' {_EXPLANATIONS[reason]}."


def _buffer_notes(finds: Sequence[Find], image: Image) -> Iterator[str]:
    for find in finds:
        piece = find.placed.piece
        name = printable(plain_name(piece.symbol) or piece.section)
        if not image.sizes_symbols and not section_symbol(piece.section):
            yield (
                f"The map does not give the size of '{name}', so {piece.size:,} B may include static data "
                "that follows it. The ELF would settle it."
            )
        if find.pointer_only:
            yield f"The arena '{name}' is only a pointer: the map cannot show what is allocated for it."
        elif find.guessed:
            yield (
                f"The {find.role} was guessed to be '{name}' ({piece.size:,} B). "
                f"To be sure, name it with 'symbols: {{{find.role}: NAME}}' under the model."
            )
