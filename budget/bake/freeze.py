"""Turn two runs of TFLM into one recording.

The runs differ only in their addresses. So a word that is the same in both is a number, and one that has
moved exactly as far as some object is a pointer into that object.
"""

import bisect
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence

from budget.bake.calls import Call, Recorder
from budget.bake.recording import (
    HEAD,
    Key,
    Named,
    Observed,
    Piece,
    Pointer,
    Recording,
    Refusal,
    Static,
    Step,
    Word,
    reachable,
)
from budget.bake.routines import Routine
from budget.bake.stock import Stock
from budget.bake.trial import Trial
from budget.emulate.runner import Span
from budget.linkmap.executable import symbol_at
from budget.model.graph import Node
from budget.model.vectors import vectors
from budget.tflm.calls import callees


class _OnStack(Exception):
    """A routine is given something on its caller's stack whose size is not known."""


class Freezer:
    """Makes the pieces and the steps of a recording from two runs."""

    def __init__(self, first: Stock, second: Stock, sizes: Mapping[str, int], own_ops: Sequence[str]) -> None:
        """`sizes` are those of CMSIS-NN's structures. `own_ops` are the ops whose kernels are the user's."""
        if [a.end - a.start for a in first.allocations] != [b.end - b.start for b in second.allocations]:
            raise Refusal("what TFLM allocates for it depends on addresses")
        self._runs, self._sizes, self._own_ops = (first, second), sizes, own_ops
        self._starts = [allocation.start for allocation in first.allocations]
        self._vectors = vectors(first.graph)
        is_spread = any(span.start >= first.at.arena + first.head for span in first.buffers.values())
        self._buffers = sorted((span, buffer) for buffer, span in first.buffers.items() if is_spread)
        self._pieces: dict[int, Piece] = {}  # by their address in the first run
        self._unfinished: list[tuple[Piece, bytes]] = []  # with their bytes in the second
        self._context = Piece(b"")
        self._place = "the interpreter"  # whose data is being read, for a message

    def recording(self, trial: Trial, routines: Sequence[Routine]) -> Recording:
        """Record every node, and return all that the baked model needs."""
        first, graph = self._runs[0], self._runs[0].graph
        state = trial.written | self._unobserved(trial)
        for index in state:
            self._allocation(index).is_state = True
        found = zip(*(self._calls(stock, state, trial, routines) for stock in self._runs), strict=True)
        pairs = zip(*(calls or () for calls in next(found)), strict=True)
        clears = [self._step(ours, theirs, None) for ours, theirs in pairs]
        steps: list[list[Step]] = [[] for _ in graph.subgraphs]
        kept = []
        for node, (ours, theirs) in zip(graph.nodes, found, strict=True):
            self._place = node.place
            recorded = self._recorded(node, ours, theirs)
            steps[node.subgraph] += [self._eval(node)] if recorded is None else recorded
            kept += [node] if recorded is None else []
            self._finish()
        self._place = "the interpreter"
        main = graph.subgraphs[0]
        ends = [self._end("budget_input", index) for index in range(len(main.inputs))]
        ends += (self._end("budget_output", index) for index in range(len(main.outputs)))
        asked = self._asked_tensors(kept)
        recording = Recording(
            steps=steps,
            clears=clears,
            resets=[step for node in kept for step in self._reset(node)],
            tensors=[
                [
                    self._ask("budget_eval_tensor", n, t.index) if (n, t.index) in asked else 0
                    for t in each.tensors
                ]
                for n, each in enumerate(graph.subgraphs)
            ],
            scratch=[self._ask("budget_scratch", index) for index in range(first.scratch_count)],
            ends=ends,
            variables=self._ask("budget_variables"),
            context=self._context,
            buffers=list(first.buffers),
            head=first.head,
        )
        self._finish()
        return recording

    def _unobserved(self, trial: Trial) -> set[int]:
        """Return the allocations that may be written although the trial did not see that.

        They are those of a node that never ran, and of a kernel that is not TFLM's own.
        """
        words = []
        for node in self._runs[0].graph.nodes:
            key, self._place = (node.subgraph, node.index), node.place
            if key not in trial.reached or node.op in self._own_ops:
                words.append(self._ask("budget_user_data", *key))
                words += (self._ask("budget_eval_tensor", node.subgraph, t.index) for t in node.outputs)
                self._finish()
        pieces = set(reachable(words))
        return {index for index, start in enumerate(self._starts) if self._pieces.get(start) in pieces}

    def _calls(
        self, stock: Stock, state: Collection[int], trial: Trial, routines: Sequence[Routine]
    ) -> Iterator[list[Call] | None]:
        """Return the calls that clear the variables, then each node's, or None where its Eval stays."""
        recorder = Recorder(stock, routines)
        changing = [stock.changing, *stock.statics, *(Span(*stock.allocations[index][:2]) for index in state)]
        found: list[list[Call] | None] = []
        with recorder.tracing():
            found.append(recorder.all_calls_of("budget_clear_variables", stock.job.allocation_limit()))
            with recorder.guarding(changing):
                for node in stock.graph.nodes:
                    key = node.subgraph, node.index
                    stock.machine.query("budget_enter_subgraph", node.subgraph)
                    stays = callees(node) or node.op in self._own_ops or key not in trial.reached
                    found.append(
                        None
                        if stays
                        else recorder.calls_of(stock.evals[key], stock.context, stock.nodes[key])
                    )
        return iter(found)

    def _recorded(self, node: Node, ours: list[Call] | None, theirs: list[Call] | None) -> list[Step] | None:
        """Return the steps that replace a node's Eval, or None if it has to stay."""
        key = node.subgraph, node.index
        if node.op not in self._own_ops and not self._runs[0].linked.is_from_library(
            self._runs[0].evals[key]
        ):
            raise Refusal(
                f"the kernel of {node.place} is not the library's, and is not declared under 'ops:'"
            )
        if ours is None or theirs is None or [c.routine for c in ours] != [c.routine for c in theirs]:
            return None
        try:
            return [self._step(first, second, key) for first, second in zip(ours, theirs, strict=True)]
        except _OnStack:
            return None

    def _step(self, first: Call, second: Call, node: Key | None) -> Step:
        arguments = []
        for parameter, *words in zip(
            first.routine.parameters, first.observed.words, second.observed.words, strict=True
        ):
            if not first.observed.is_on_stack(words[0]):
                arguments.append(self._word(*words))
                continue
            if not parameter.structure:
                raise _OnStack
            ours, theirs = (
                each.observed.read(word, self._sizes[parameter.structure])
                for each, word in zip((first, second), words, strict=True)
            )
            if any(first.observed.is_on_stack(word) for word in _words(ours)):
                raise _OnStack
            piece = Piece(ours)
            self._unfinished.append((piece, theirs))
            arguments.append(Pointer(piece))
        function = Pointer(Static(first.address | 1))
        return Step(function, tuple(arguments), node, first.routine, observed=second.observed)

    def _eval(self, node: Node) -> Step:
        key = node.subgraph, node.index
        arguments = Pointer(self._context), self._word(*(stock.nodes[key] for stock in self._runs))
        observed = Observed((self._runs[1].context, self._runs[1].nodes[key]), 0, b"")
        function = self._kernel(node, "Eval", self._runs[0].evals[key])
        return Step(function, arguments, key, has_status=True, observed=observed)

    def _reset(self, node: Node) -> Iterator[Step]:
        key = node.subgraph, node.index
        if address := self._runs[0].machine.query("budget_reset_of", *key):
            arguments = Pointer(self._context), self._ask("budget_user_data", *key)
            yield Step(self._kernel(node, "Reset", address), arguments)

    def _kernel(self, node: Node, stage: str, address: int) -> Pointer:
        """Return a function of a node's kernel. That of the user's own is found through its registration."""
        is_own = node.op in self._own_ops
        return Pointer(Named(f"Own{stage}{self._own_ops.index(node.op)}") if is_own else Static(address))

    def _asked_tensors(self, kept: Sequence[Node]) -> set[Key]:
        """Return the tensors that the kernels which keep their Eval may ask for."""
        graph = self._runs[0].graph
        if any(node.op in self._own_ops for node in kept):
            return {(n, tensor.index) for n, each in enumerate(graph.subgraphs) for tensor in each.tensors}
        asked = set[Key]()
        for node in kept:
            asked.update(
                (node.subgraph, t.index) for t in (*node.operands, *node.outputs, *node.intermediates)
            )
            for n in callees(node):
                asked.update((n, t.index) for t in (*graph.subgraphs[n].inputs, *graph.subgraphs[n].outputs))
        return asked

    def _end(self, function: str, index: int) -> Piece:
        """Return the TfLiteTensor of an input or an output. It lies in RAM, since it is not const."""
        word = self._ask(function, index)
        assert isinstance(word, Pointer) and isinstance(word.target, Piece)
        word.target.is_state = True
        return word.target

    def _ask(self, function: str, *arguments: int) -> Word:
        return self._word(*(stock.machine.query(function, *arguments) for stock in self._runs))

    def _word(self, ours: int, theirs: int) -> Word:
        """Return what a word stands for, given its value in each run."""
        if ours == theirs:
            return ours
        first, second = self._runs
        distance = theirs - ours
        if (index := bisect.bisect(self._starts, ours) - 1) >= 0 and ours <= first.allocations[index].end:
            if distance == second.allocations[index].start - self._starts[index]:
                return Pointer(self._allocation(index), ours - self._starts[index])
        elif distance == second.at.arena - first.at.arena and first.arena.start <= ours <= first.arena.end:
            return self._in_arena(ours)
        elif distance == second.at.model - first.at.model and 0 <= ours - first.at.model <= len(
            first.graph.data
        ):
            return self._in_model(ours - first.at.model)
        elif distance in (second.at.code - first.at.code, second.at.data - first.at.data):
            return self._in_program(ours)
        raise Refusal(f"the data of {self._place} depends on addresses in a way that is no plain pointer")

    def _allocation(self, index: int) -> Piece:
        if (start := self._starts[index]) not in self._pieces:
            ours, theirs = (
                stock.prepared[
                    stock.allocations[index].start - stock.pool.start : stock.allocations[index].end
                    - stock.pool.start
                ]
                for stock in self._runs
            )
            origin, _, alignment = self._runs[1].allocations[index]
            self._pieces[start] = Piece(ours, alignment=alignment, origin=origin)
            self._unfinished.append((self._pieces[start], theirs))
        return self._pieces[start]

    def _in_arena(self, address: int) -> Word:
        first = self._runs[0]
        index = bisect.bisect(self._buffers, address, key=lambda each: each[0].start) - 1
        if index >= 0 and address <= self._buffers[index][0].end:
            span, buffer = self._buffers[index]
            return Pointer(buffer, address - span.start)
        # Beyond the head are temporaries that are long gone, and the allocator.
        return Pointer(HEAD, address - first.at.arena) if address <= first.at.arena + first.head else 0

    def _in_model(self, offset: int) -> Pointer:
        start, end = self._vectors[max(0, bisect.bisect(self._vectors, offset, key=lambda each: each[0]) - 1)]
        if not start <= offset <= end:
            raise Refusal(f"{self._place} keeps a pointer into the tables of the model's file")
        first, second = self._runs
        if (address := first.at.model + start) not in self._pieces:
            alignment = min(start & -start, 16)
            self._pieces[address] = Piece(
                first.graph.data[start:end], {}, alignment, origin=second.at.model + start
            )
        return Pointer(self._pieces[address], offset - start)

    def _in_program(self, address: int) -> Word:
        first = self._runs[0]
        if address == first.context:
            return Pointer(self._context)
        function, extent = (
            symbol_at(first.machine.program.functions, address),
            first.linked.extent_at(address),
        )
        if extent is None and address >= first.at.data:
            raise Refusal(f"{self._place} keeps a pointer into the heap")
        # What is left out is stale: a return address, or a part of the interpreter that no Eval can use.
        is_stale = (
            function.address | 1 != address
            if function
            else extent and extent.is_writable and extent.file == "probe.o"
        )
        return 0 if is_stale else Pointer(Static(address))

    def _finish(self) -> None:
        """Find the pointers in each new piece, and so the pieces that those lead to."""
        while self._unfinished:
            piece, theirs = self._unfinished.pop()
            if piece.content == theirs:
                continue
            content = bytearray(piece.content)
            pairs = zip(_words(piece.content), _words(theirs), strict=True)
            for offset, pair in zip(range(0, len(content), 4), pairs, strict=True):
                if pair[0] != pair[1]:
                    content[offset : offset + 4] = bytes(4)
                    piece.pointers[offset] = self._word(*pair)
            piece.content = bytes(content)


def _words(content: bytes) -> tuple[int, ...]:
    padded = content + bytes(-len(content) % 4)
    return struct.unpack(f"<{len(padded) // 4}I", padded)
