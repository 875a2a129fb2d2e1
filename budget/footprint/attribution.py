"""Give every byte of an Image to one component."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache

from msgspec.structs import replace

from budget.config.settings import COMPONENTS, TFLM_COMPONENTS, Component
from budget.footprint import baked, kernels
from budget.footprint.buffers import SMALLEST, Find, Placed, Role, find_buffers
from budget.footprint.classify import (
    UNFILED,
    File,
    Owner,
    Patterns,
    accelerator_files,
    base_name,
    classify,
    file_of,
    file_owner,
    is_eon_model,
    is_toolchain,
    tflm_files,
)
from budget.footprint.notes import REASONS, UNNAMED_LTO, notes, unrecognised, unsure
from budget.footprint.regions import RegionLayout, Span
from budget.footprint.result import ComponentUse, Footprint, LinkedArray, ModelSymbols
from budget.footprint.tally import Entry, Row, Tally, add_up, folders, short_names
from budget.linkmap.image import LTO, Image, Kind, Piece, Section
from budget.linkmap.listing import reservation
from budget.records.link import GAPS, Memory, Total
from budget.symbols import plain_name, section_symbol, tflm_name

_INLINE = "(inline functions and templates)"
_BAKED = "(the code that runs baked models)"


class Attribution:
    """An image whose pieces have their owners, but for the arrays that turn out to be models and arenas."""

    def __init__(self, image: Image, layout: RegionLayout, components: Sequence[Component]) -> None:
        self._image, self._layout, self._link = image, layout, _Link(image, Patterns(components))
        split = COMPONENTS.index("reserved")
        self._order = [*COMPONENTS[:split], *(c.name for c in components), *COMPONENTS[split:]]
        # Flash that is seen through a window counts only where it is stored.
        at_home = {id(span.section) for span in layout.spans if not span.is_copy}
        self._placed = [
            Placed(piece, span, owner.component in ("application", "other"))
            for span in layout.spans
            if span.section and not (span.is_copy and id(span.section) in at_home)
            for piece, owner in self._link.owned(span.section)
            if owner and (piece.size >= SMALLEST or not piece.section.startswith(".text"))
        ]
        self._rows = cache(self._add_up)

    def _add_up(self, roles: frozenset[tuple[int, Role]]) -> tuple[ComponentUse, ...]:
        tally: Tally = defaultdict(list)
        for span in self._layout.spans:
            self._link.charge(span, dict(roles), tally)
        return add_up(tally, self._order)

    def row_of(self, section: Section, piece: Piece) -> Row:
        """Return the row that a piece is charged to, unless it is a model's array or an arena."""
        return self._link.row_of(section, piece)

    def footprint(self, models: Sequence[ModelSymbols]) -> Footprint:
        """Find these models' arrays and arenas, and return the link with every byte in a component."""
        image, layout, link = self._image, self._layout, self._link
        finds = find_buffers(self._placed, models, link.has_tflm, image)
        rows = self._rows(frozenset((id(f.placed.piece), f.role) for f in finds if not f.pointer_only))
        flash, sram = sum(row.flash for row in rows), sum(row.sram for row in rows)

        def arrays(role: Role) -> tuple[LinkedArray, ...]:
            return tuple(_array(find, image, link.labels) for find in finds if find.role == role)

        def needed(memory: Memory, total: int) -> int:
            regions = (region for region in layout.regions if region.memory == memory)
            return total - sum(
                region.used if region.external else region.used - region.need for region in regions
            )

        # Baking keeps too little of a library to show how it was built.
        interprets = link.has_tflm and not link.is_all_baked
        kernel_set = (
            kernels.kernel_set(link.kernel_names, link.ops, link.may_have_lto) if interprets else None
        )
        shows_variant = (
            kernel_set and kernel_set.has_variants and not link.may_have_lto and image.discards is not False
        )
        footprint = Footprint(
            linker=image.linker,
            flash=flash,
            sram=sram,
            regions=layout.regions,
            components=rows,
            kernels=kernel_set.name if kernel_set else None,
            simd=kernels.cmsis_variant(link.kernel_names) if shows_variant else None,
            cpu=kernels.architecture(archive for archive, _ in link.labels),
            ops=tuple(sorted(link.ops)),
            models=arrays("model"),
            arenas=arrays("arena"),
            static_memory=kernels.has_static_memory(image) if link.has_tflm else None,
            needed=Total(needed("flash", flash), needed("sram", sram)),
            unregistered=tuple(sorted(link.unregistered)),
            hides_registrations=link.hides_registrations,
            unsure=tuple(unsure(rows, link.joined)) if link.has_tflm else (),
            unrecognised=unrecognised(rows) if interprets and not link.is_eon else (),
            is_eon=link.is_eon,
            baked=link.baked,
            is_all_baked=link.is_all_baked,
        )
        return replace(footprint, notes=(*image.notes, *notes(footprint, link.has_lto)))


class _Link:
    """The image's input pieces, each with its owner, and what they show of TFLM."""

    def __init__(self, image: Image, patterns: Patterns) -> None:
        known = Kind.INPUT  # looking a member of an enum up is slow
        pieces = [p for section in image.sections for p in section.pieces if p.kind is known]
        self._patterns, self._keeps_all = patterns, image.discards is False
        self._tflm = tflm_files(pieces)
        self._tflm |= accelerator_files(image, self._tflm)
        self.baked = baked.baked_models(pieces)
        self.is_all_baked = bool(self.baked) and not baked.has_interpreter(pieces)
        self._owners = {id(section): self._classify(section) for section in image.sections}
        self.labels = short_names(dict.fromkeys(map(file_of, pieces)))
        self.has_lto = ("", LTO) in self.labels
        self.may_have_lto = any(("", name) in self.labels for name in UNFILED)
        owned = [
            (p, o) for s in image.sections for p, o in self.owned(s) if o and o.component in TFLM_COMPONENTS
        ]
        self.has_tflm = any(owner.component in ("interpreter", "allocator") for _, owner in owned)
        registering = self._read_ops(
            [(piece, owner) for piece, owner in owned if owner.component == "kernels"]
        )
        # `ld -r` and unity builds make one object of the interpreter and the kernels.
        invoking = {p.object for p, _ in owned if tflm_name(p.symbol) == "tflite::MicroInterpreter::Invoke"}
        self.is_eon = not invoking and any(is_eon_model(piece) for piece in pieces)
        self.joined = {self.labels[f] for f in self.labels if f[1] in invoking & registering - UNFILED}
        loose = (
            name for archive, name in self.labels.keys() - self._tflm if not archive and name not in UNFILED
        )
        self._folders = folders(name for name in loose if not is_toolchain("", name))
        self._file_rows: dict[tuple[Owner, str, str], Row] = {}

    def _read_ops(self, code: Sequence[tuple[Piece, Owner]]) -> set[str]:
        """Note which ops the kernels' code is for, and return the objects that hold a registration."""
        self.kernel_names = {name for p, _ in code for name in (tflm_name(p.symbol), base_name(p.object))}
        registering = {piece.object for piece, _ in code if kernels.registered_op(plain_name(piece.symbol))}
        self.ops = set(filter(None, map(kernels.registered_op, self.kernel_names)))
        self.hides_registrations = self.may_have_lto and registering <= UNFILED and not self.is_all_baked
        evident = {owner.ops[0] for _, owner in code if len(owner.ops) == 1}  # by code that only one op uses
        if self.hides_registrations or not (self.ops or self.baked):  # the registrations were inlined
            self.ops |= evident
        self.unregistered = kernels.unregistered({piece.object for piece, _ in code} - registering, self.ops)
        self._present = self.ops | self.unregistered
        # Whole files are then linked, so nothing shows that another op's kernel uses this code.
        if self._keeps_all:
            own = (owner.ops for piece, owner in code if not kernels.is_namesake(piece.object))
            self._present |= {op for ops in set(own) if self._present.isdisjoint(ops) for op in ops}
        if self.baked:  # they use kernels without registering them
            self._present, self.unregistered = self.ops | evident | baked.copied_ops(code), set()
        return registering

    def _classify(self, section: Section) -> list[Owner | None]:
        tflm, known = self._tflm, Kind.INPUT
        owners = [
            classify(archive, member, name, symbol, (archive, member) in tflm) if kind is known else None
            for _, _, name, archive, member, symbol, kind, _ in section.pieces
        ]
        for index, piece in enumerate(section.pieces) if self.baked else ():
            owners[index] = owners[index] and (baked.baked_owner(piece, self.baked) or owners[index])
        # Strings that several files hold have the same owner, whichever file the linker met first.
        for index, piece in enumerate(section.pieces) if section.twins else ():
            if owners[index] and piece.address in section.twins:
                twins = (
                    classify(t.archive, t.object, t.section, "", file_of(t) in tflm)
                    for t in section.twins[piece.address]
                )
                owners[index] = min(twins, key=lambda owner: COMPONENTS.index(owner.component))
        return owners

    def owned(self, section: Section) -> Iterator[tuple[Piece, Owner | None]]:
        """Yield each piece with its owner; only input has one."""
        return zip(section.pieces, self._owners[id(section)], strict=True)

    def charge(self, span: Span, roles: Mapping[int, Role], tally: Tally) -> None:
        """Add each piece of a span to its row of the tally.

        `roles` says which pieces are models and arenas, by their `id`.
        """
        section, start, end, memory, region, _, only_fills, fillers = span
        if section is None:
            row = (
                Row("other", f"unused, below a fixed section of {region}", (), region)
                if only_fills
                else Row("other", GAPS)
            )
            tally[row].append((f"({region})", "", memory, end - start))
            return
        is_placeholder = memory == "flash" and section.load_address is None
        # Most pieces follow another of their file, and go where that went.
        last, entries, label = None, list[Entry](), ""
        for piece, owner in self.owned(section):
            address, size, input_section, archive, member, symbol, kind, _ = piece
            if address < start and (size := size - (start - address)) <= 0:
                continue
            symbol = symbol or f"({input_section or section.name})"
            if (owner, member, archive) == last and id(piece) not in roles:
                entries.append((symbol, label, memory, size))
            elif is_placeholder and id(piece) not in roles:
                file = self.labels[archive, member] if owner else ""
                tally[Row("reserved", section.name)].append((symbol, file, memory, size))
            elif owner is None:
                row = _unowned_row(kind, input_section, section.name, memory)
                if address in fillers:
                    row = row._replace(part=f"{row.part} that fills {region}", fills=region)
                tally[row].append((symbol, "", memory, size))
            else:
                role = roles.get(id(piece))
                row = Row(role, plain_name(piece.symbol) or symbol) if role else self._row(piece, owner)
                entries, label = tally[row], self.labels[archive, member]
                entries.append((symbol, label, memory, size))
                is_by_symbol = role or self._patterns.has_symbols or row.component in ("kernels", "reserved")
                last = None if is_by_symbol or self.baked else (owner, member, archive)

    def row_of(self, section: Section, piece: Piece) -> Row:
        """Return the row of one piece of a section."""
        owner = next(owner for each, owner in self.owned(section) if each is piece)
        memory: Memory = "sram" if section.load_address is None else "flash"
        return (
            self._row(piece, owner)
            if owner
            else _unowned_row(piece.kind, piece.section, section.name, memory)
        )

    def _row(self, piece: Piece, owner: Owner) -> Row:
        if self._patterns.has_symbols and (chosen := self._patterns.by_symbol(piece)):
            return Row(chosen, self._library_or_file(piece))
        if self.baked and baked.baked_owner(piece, self.baked) and owner.component != "kernels":
            return Row(owner.component, plain_name(piece.symbol) if owner.component == "model" else _BAKED)
        key = owner, piece.archive, piece.object
        row = self._file_rows.get(key) or self._file_rows.setdefault(key, self._file_row(piece, owner))
        if row.component == "kernels":
            return Row("kernels", *kernels.row_for(plain_name(piece.symbol), owner.ops, self._present))
        if row.component == "reserved":
            return Row("reserved", reservation(f"{piece.symbol} {piece.section}"))
        return row

    def _file_row(self, piece: Piece, owner: Owner) -> Row:
        """Return the row as far as the file decides it."""
        is_tflm = owner.component in TFLM_COMPONENTS
        # A pattern for the user's own files does not take the TFLM templates that were compiled into them.
        is_guest = is_tflm and (piece.archive, piece.object) not in self._tflm
        if not is_guest and (chosen := self._patterns.by_file(piece)):
            return Row(chosen, self._library_or_file(piece))
        if owner.component == "other":
            return Row("other", UNNAMED_LTO if piece.object == LTO else "no symbol")
        if not is_tflm:
            folder = "" if piece.archive else self._folders.get(piece.object, "")
            return Row(owner.component, self._library_or_file(piece), folder=folder)
        at_home = piece.object in UNFILED or file_owner(piece.object).component == owner.component
        return Row(owner.component, base_name(piece.object) if at_home else _INLINE)

    def _library_or_file(self, piece: Piece) -> str:
        return base_name(piece.archive) or self.labels[piece.archive, piece.object]


@lru_cache(maxsize=256)
def _unowned_row(kind: Kind, purpose: str, section: str, memory: Memory) -> Row:
    if memory == "sram" and kind is Kind.PADDING and (purpose or reservation(section)):
        return Row("reserved", reservation(purpose) or section)
    return Row("other", REASONS[kind])


def _array(find: Find, image: Image, labels: Mapping[File, str]) -> LinkedArray:
    piece, span, _ = find.placed
    address, size = piece.address + find.offset, piece.size - find.offset
    return LinkedArray(
        symbol=plain_name(piece.symbol) or piece.section,
        address=address,
        size=size,
        region=span.region,
        memory=span.memory,
        model=find.model,
        guessed=find.guessed,
        pointer_only=find.pointer_only,
        file=labels[file_of(piece)],
        is_stored=bool(span.section and span.section.load_address is not None),
        is_size_known=image.sizes_symbols or bool(section_symbol(piece.section)),
        content=image.read(address, size) if find.role == "model" else None,
    )
