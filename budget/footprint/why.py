"""Find the chain of references that pulled a symbol, an object or an op into a link."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace

from budget.errors import BudgetError, printable, suggest
from budget.footprint import kernels
from budget.footprint.baked import baked_models, baked_owner
from budget.footprint.classify import base_name, classify, file_of, tflm_files
from budget.footprint.tally import short_names
from budget.linkmap.image import Image, Kind, Piece, Reference, References, file_name
from budget.linkmap.listing import split_file
from budget.names import TRAP_PREFIX
from budget.records.why import Chain, Explanation, Hop
from budget.symbols import demangle, plain_name
from budget.target import CMSIS_NN


def trace(image: Image, name: str) -> Explanation:
    """Return why `name` is linked.

    It may be an op (CONV_2D), a symbol (printf), an object (vfprintf.o) or an archive.
    """
    pieces = [piece for piece in image.pieces() if piece.kind is Kind.INPUT]
    kind, targets = _find(name, pieces, image)
    references = image.references()
    if not references.inclusions and not references.uses:
        raise BudgetError(
            "the map does not list who refers to what", file=image.path, fix=image.cross_reference_hint
        )
    note = (
        "The map lists only the first reference to each archive member, which may be from code that was "
        f"then discarded. {image.cross_reference_hint}"
    )
    chains = chains_to(image, targets, whole=kind == "object", references=references)
    return Explanation(name, kind, chains, () if references.uses else (note,))


def chains_to(
    image: Image, targets: Sequence[Piece], *, whole: bool = False, references: References | None = None
) -> tuple[Chain, ...]:
    """Return a chain for each file that has some of these pieces, the largest first.

    With `whole`, any reference to such a file counts. `references` are the image's, if they are at hand.
    """
    pieces = [piece for piece in image.pieces() if piece.kind is Kind.INPUT]
    graph = _Graph(pieces, *(references or image.references()))
    by_file: dict[str, list[Piece]] = defaultdict(list)
    for piece in targets:
        by_file[file_name(piece.archive, piece.object)].append(piece)
    chains = [graph.chain(file, found, whole=whole) for file, found in by_file.items()]

    readable = demangle(step.symbol for chain in chains for step in chain.steps)
    return tuple(
        replace(chain, steps=tuple(replace(s, symbol=readable.get(s.symbol, s.symbol)) for s in chain.steps))
        for chain in sorted(chains, key=lambda chain: (-chain.size, chain.object))
    )


def _find(name: str, pieces: Sequence[Piece], image: Image) -> tuple[str, list[Piece]]:
    ops = {piece: kernels.registered_op(plain_name(piece.symbol)) or "" for piece in pieces}
    named = [p for p in pieces if name in _names(p)]
    named = named or [p for p in pieces if any(known.endswith(f"::{name}") for known in _names(p))]
    registering = [piece for piece in pieces if name and ops[piece].lower() == name.lower()]
    # LOG is an op, and log is a function.
    if registering and (name in ops.values() or not named):
        return "op", registering
    if named:
        return "symbol", named
    if code := _baked_code(name.upper(), pieces):
        return "object", code
    wanted = "/" + name.replace("\\", "/")
    if filed := [p for p in pieces if any(f"/{path}".endswith(wanted) for path in _paths(p))]:
        return "object", filed
    # Whoever asks about printf or malloc also means vsnprintf and _malloc_r.
    variant = re.compile(rf"_*[a-z]{{0,4}}{re.escape(name)}(_[a-z]+)?")
    variants = [p for p in pieces if len(name) > 3 and any(map(variant.fullmatch, _names(p)))]
    if variants := [
        p for p in variants if classify(p.archive, p.object, p.section, p.symbol, False)[0] == "libraries"
    ]:
        return "variants", variants
    known = {*ops.values(), *(plain_name(p.symbol) for p in pieces), *(base_name(p.object) for p in pieces)}
    raise BudgetError(
        f"no symbol, object or op named '{printable(name)}' is in the link",
        file=image.path,
        fix=suggest(name, sorted(map(printable, known - {""})), "It may have been inlined or discarded."),
    )


def _baked_code(op: str, pieces: Sequence[Piece]) -> list[Piece]:
    """Return an op's own code in a link with baked models, which register no op."""
    models = baked_models(pieces)
    tflm = tflm_files(pieces) if models else set()
    found = []
    for piece in pieces if models else ():
        owner = baked_owner(piece, models) or classify(
            piece.archive, piece.object, piece.section, piece.symbol, file_of(piece) in tflm
        )
        if op in map(str.upper, kernels.row_for(plain_name(piece.symbol), owner.ops, ())[1]):
            found.append(piece)
    return found


def _names(piece: Piece) -> set[str]:
    symbols = {piece.symbol, *piece.aliases} - {""}
    return symbols | set(map(plain_name, symbols))


def _paths(piece: Piece) -> list[str]:
    return [path for path in (piece.object, piece.archive, file_name(piece.archive, piece.object)) if path]


class _Graph:
    """Files, and the references between them."""

    def __init__(
        self, pieces: Sequence[Piece], inclusions: Sequence[Reference], uses: Sequence[Reference]
    ) -> None:
        self._kept: dict[str, set[str]] = defaultdict(set)
        self._roots = set()
        tflm = tflm_files(pieces)
        for piece in pieces:
            file = file_name(piece.archive, piece.object)
            self._kept[file] |= _names(piece)
            in_tflm = (piece.archive, piece.object) in tflm
            if (
                classify(piece.archive, piece.object, piece.section, piece.symbol, in_tflm)[0]
                == "application"
            ):
                self._roots.add(file)
        # An archive member of the user's is no answer yet: something pulled that in too.
        self._roots -= {reference.provider for reference in inclusions if reference.user}
        self._roots.add("")
        self._into: dict[str, list[Reference]] = defaultdict(list)
        for reference in dict.fromkeys((*inclusions, *uses)):
            self._into[reference.provider].append(reference)
        files = {*self._kept, *self._into, *(r.user for rs in self._into.values() for r in rs)}
        labels = short_names(map(split_file, sorted(files)))
        self._labels = {file: labels[split_file(file)] for file in files}

    def chain(self, file: str, pieces: Sequence[Piece], whole: bool) -> Chain:
        """Return why these pieces of a file are linked. With `whole`, any reference to the file counts."""
        names = {name for piece in pieces for name in _names(piece)}
        incoming = self._into.get(file, [])
        direct = [r for r in incoming if whole or plain_name(r.symbol) in names]
        live = [reference for reference in direct if self._is_live(reference)]
        path: list[Reference] = []
        # The best chain runs through kept code alone; failing that, the linker's own record will do.
        for first, live_only in ((live, True), (direct, False), (incoming, False)):
            path = self._search(file, first, live_only)
            if path and path[0].user in self._roots:
                break
        label = self._labels
        return Chain(
            label[file],
            sum(piece.size for piece in pieces),
            tuple(Hop(label[r.user], r.symbol, label[r.provider]) for r in path),
            tuple(sorted({label[reference.user] for reference in live if reference.user})),
        )

    def _is_live(self, reference: Reference) -> bool:
        kept_user = not reference.user or reference.user in self._kept
        return kept_user and plain_name(reference.symbol) in self._kept.get(reference.provider, ())

    def _search(self, file: str, first: Sequence[Reference], live_only: bool) -> list[Reference]:
        """Return the shortest path from a root down to the file, or else the longest start of one."""
        towards: dict[str, Reference] = {}
        queue, last = deque(first), file
        while queue:
            reference = queue.popleft()
            if reference.user in towards or reference.user == file:
                continue
            last = reference.user
            towards[last] = reference
            if last in self._roots:
                break
            queue.extend(r for r in self._into.get(last, ()) if not live_only or self._is_live(r))
        path = []
        while last != file:
            path.append(towards[last])
            last = towards[last].provider
        return path


def callers_of_cmsis_nn(image: Image) -> list[str]:
    """Return the linked files, other than TFLM's, that the map's cross references show to use CMSIS-NN."""
    pieces = [piece for piece in image.pieces() if piece.object and not piece.symbol.startswith(TRAP_PREFIX)]
    others = {file_name(*file) for file in set(map(file_of, pieces)) - tflm_files(pieces)}
    uses = (use for use in image.references().uses if use.user in others)
    return sorted(
        {use.user for use in uses if re.match(CMSIS_NN.symbols, use.symbol.removeprefix(TRAP_PREFIX))}
    )
