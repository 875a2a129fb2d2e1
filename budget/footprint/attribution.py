"""Give every byte of an Image to one component."""

from collections.abc import Iterator, Mapping, Sequence

from budget.errors import printable
from budget.footprint import kernels
from budget.footprint.buffers import Find, Placed, Role, find_buffers
from budget.footprint.classify import Owner, base_name, classify, file_owner, tflm_files
from budget.footprint.hints import Bank, ModelSymbols, UserComponent
from budget.footprint.patterns import Patterns
from budget.footprint.regions import Span, lay_out
from budget.footprint.result import COMPONENTS, TFLM_COMPONENTS, Buffer, Footprint
from budget.footprint.tally import Tally, short_names
from budget.linkmap.image import LTO, Image, Kind, Piece
from budget.linkmap.listing import reservation
from budget.linkmap.names import demangle, plain_name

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
    components: Sequence[UserComponent] = (),
    models: Sequence[ModelSymbols] = (),
    banks: Sequence[Bank] = (),
) -> Footprint:
    """Regions, totals and components. Every byte that counts towards a total has exactly one owner."""
    layout = lay_out(image, banks)
    link = _Link(image, Patterns(components))
    placed = [
        Placed(piece, span, link.owners[piece].component in ("application", "other"))
        for span in layout.spans
        if span.section and not span.is_copy
        for piece in span.section.pieces
        if piece.kind is Kind.INPUT
    ]
    finds = find_buffers(placed, models, link.has_tflm, image.path)
    roles = {find.placed.piece: find.role for find in finds if not find.pointer_only}

    tally = Tally()
    for span in layout.spans:
        link.charge(span, roles, tally)
    readable = demangle(tally.symbols())
    split = COMPONENTS.index("reserved")
    rows = tally.components(
        [*COMPONENTS[:split], *(c.name for c in components), *COMPONENTS[split:]], readable
    )

    def buffers(role: Role) -> tuple[Buffer, ...]:
        return tuple(_buffer(find, readable) for find in finds if find.role == role)

    kernel_set = kernels.kernel_set(link.kernel_names, link.ops, link.has_lto) if link.has_tflm else None
    shows_variant = kernel_set == "cmsis-nn" and not link.has_lto and image.discards is not False
    other = [(part.name, part.flash + part.sram) for row in rows if row.name == "other" for part in row.parts]
    return Footprint(
        linker=image.linker,
        flash=sum(row.flash for row in rows),
        sram=sum(row.sram for row in rows),
        regions=layout.regions,
        components=rows,
        kernels=kernel_set,
        simd=kernels.cmsis_variant(link.kernel_names) if shows_variant else None,
        cpu=kernels.architecture(archive for archive, _ in link.labels),
        ops=tuple(sorted(link.ops)),
        models=buffers("model"),
        arenas=buffers("arena"),
        notes=(*image.notes, *_notes(link, other), *_guesses(finds)),
    )


class _Link:
    """The image's input, classified."""

    def __init__(self, image: Image, patterns: Patterns) -> None:
        pieces = [p for section in image.sections for p in section.pieces if p.kind is Kind.INPUT]
        self._patterns = patterns
        self._tflm = tflm_files((p.archive, p.object, p.symbol, p.size) for p in pieces)
        self.owners = {
            p: classify(p.archive, p.object, p.section, p.symbol, (p.archive, p.object) in self._tflm)
            for p in pieces
        }
        self.labels = short_names(dict.fromkeys((p.archive, p.object) for p in pieces))
        self.has_lto = ("", LTO) in self.labels
        self.has_tflm = any(owner.component in ("interpreter", "allocator") for owner in self.owners.values())
        code = [piece for piece, owner in self.owners.items() if owner.component == "kernels"]
        self.kernel_names = {plain_name(p.symbol) for p in code} | {base_name(p.object) for p in code}
        self.ops = set(filter(None, map(kernels.registered_op, self.kernel_names)))
        if self.has_lto or not self.ops:
            # The registrations were inlined, so take the word of the code that only one op can use.
            self.ops |= {self.owners[p].ops[0] for p in code if len(self.owners[p].ops) == 1}

    def charge(self, span: Span, roles: Mapping[Piece, Role], tally: Tally) -> None:
        if span.section is None:
            tally.add("other", _GAPS, f"({span.region})", "", span.memory, span.end - span.start)
            return
        name = span.section.name
        for piece in span.section.pieces:
            size = piece.address + piece.size - max(piece.address, span.start)
            if size <= 0:
                continue
            symbol = piece.symbol or f"({piece.section or name})"
            if piece.kind is Kind.INPUT:
                file = self.labels[piece.archive, piece.object]
                component, part = (roles[piece], symbol) if piece in roles else self._row(piece, file, tally)
                tally.add(component, part, symbol, file, span.memory, size)
            elif (
                piece.kind is Kind.PADDING
                and span.memory == "sram"
                and reservation(f"{piece.section} {name}")
            ):
                tally.add("reserved", reservation(piece.section) or name, f"({name})", "", "sram", size)
            else:
                tally.add("other", _REASONS[piece.kind], symbol, "", span.memory, size)

    def _row(self, piece: Piece, file: str, tally: Tally) -> tuple[str, str]:
        """The component and the part."""
        owner: Owner = self.owners[piece]
        # A pattern for the user's own files does not take the TFLM templates that were compiled into them.
        is_guest = owner.component in TFLM_COMPONENTS and (piece.archive, piece.object) not in self._tflm
        if chosen := self._patterns.by_symbol(piece) or (not is_guest and self._patterns.by_file(piece)):
            return chosen, base_name(piece.archive) or file
        if owner.component == "kernels":
            part, ops = kernels.row_for(plain_name(piece.symbol), owner.ops, self.ops)
            tally.serves(part, ops)
            return "kernels", part
        if owner.component == "other":
            return "other", _UNNAMED_LTO
        if owner.component == "reserved":
            return "reserved", reservation(f"{piece.symbol} {piece.section}")
        if owner.component in TFLM_COMPONENTS:
            at_home = piece.object == LTO or file_owner(piece.object).component == owner.component
            return owner.component, base_name(piece.object) if at_home else _INLINE
        return owner.component, base_name(piece.archive) or file


def _buffer(find: Find, readable: Mapping[str, str]) -> Buffer:
    piece, span, _ = find.placed
    symbol = readable.get(piece.symbol) or plain_name(piece.symbol) or piece.section
    return Buffer(
        symbol,
        piece.address,
        piece.size,
        span.region,
        span.memory,
        find.model,
        find.guessed,
        find.pointer_only,
    )


def _notes(link: _Link, other: list[tuple[str, int]]) -> Iterator[str]:
    if link.has_lto:
        yield "This link used LTO, so bytes are attributed by symbol, and inlined code counts for its caller."
    for reason, size in other:
        if reason in _EXPLANATIONS:
            yield f"{size:,} B of 'other' {_EXPLANATIONS[reason]}."


def _guesses(finds: Sequence[Find]) -> Iterator[str]:
    for find in finds:
        piece = find.placed.piece
        name = printable(plain_name(piece.symbol) or piece.section)
        if find.pointer_only:
            yield f"The arena '{name}' is only a pointer: the map cannot show what is allocated for it."
        elif find.guessed:
            yield (
                f"The {find.role} was guessed to be '{name}' ({piece.size:,} B). "
                f"To be sure, name it with 'symbols: {{{find.role}: NAME}}' under the model."
            )
