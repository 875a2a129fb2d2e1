"""Real inferences on TFLM, which show what a model keeps as state and which routines it reaches."""

import bisect
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from budget.bake.recording import Key, Refusal
from budget.bake.stock import Stock
from budget.emulate.inputs import model_inputs
from budget.model.graph import Node

ERROR = 1  # kTfLiteError. Other statuses only end an inference early
_MOST_INFERENCES = 40
_ENOUGH_INFERENCES = 8  # once every node has run
_ENOUGH_INSTRUCTIONS = 10_000_000


class Trial(NamedTuple):
    """What the inferences showed."""

    written: set[int]  # the indices of the allocations that Invoke or Reset writes to
    reached: set[Key]  # the nodes that ran
    idle: set[int]  # the addresses of CMSIS-NN's routines that nothing entered, if every node ran
    instructions: int  # of the longest inference
    inputs: list[tuple[bytes, ...]]  # of each
    has_finished: bool  # some inference ran to its end


def run_trial(stock: Stock, given: Sequence[tuple[bytes, ...]]) -> Trial:
    """Run the `given` inputs and then noise. Raises Refusal if TFLM does what a baked model cannot."""
    machine, graph = stock.machine, stock.graph
    idle = {each.address for each in stock.linked.public if each.name.startswith("arm_")}
    idle &= {function.address for function in machine.program.functions}
    written, reached, statuses = set[int](), set[Key](), list[int]()
    starts = [allocation.start for allocation in stock.allocations]
    total = longest = 0
    allocated, place, tried = machine.query("budget_allocations"), "Invoke", []

    def on_read(address: int) -> None:
        raise Refusal(f"{place} reads {stock.linked.variable_at(address)}, which AllocateTensors has written")

    def before(node: Node | None) -> None:
        nonlocal place
        if machine.query("budget_allocations") != allocated:
            raise Refusal(f"{place} allocates memory or a temporary tensor during Invoke")
        if node:
            reached.add((node.subgraph, node.index))
            place = node.place

    for address in idle:
        machine.hook(address, partial(idle.discard, address))
    stock.cpu.forget_code()
    with stock.watching([stock.pool], read=None, write=lambda at: written.add(bisect.bisect(starts, at) - 1)):
        stock.restart()
        for number in range(_MOST_INFERENCES):
            inputs = given[number] if number < len(given) else model_inputs(graph, seed=number)
            with stock.watching(stock.set_up_statics, read=on_read, write=None):
                run = stock.infer(inputs, before)
            before(None)
            tried.append(inputs)
            statuses.append(run.value & 0xFF)
            total, longest = total + run.instructions, max(longest, run.instructions)
            is_long = total > _ENOUGH_INSTRUCTIONS * (1 if len(reached) == len(stock.nodes) else 10)
            is_enough = number + 1 >= _ENOUGH_INFERENCES and len(reached) == len(stock.nodes)
            if (is_long or is_enough) and (number > 0 or not written):
                break
        stock.reset()
    if set(statuses) == {ERROR}:
        raise Refusal(f"{place} fails on every input that was tried. Give a real one under 'inputs:'")
    return Trial(
        written,
        reached,
        set(idle) if len(reached) == len(stock.nodes) else set(),
        longest,
        tried,
        0 in statuses,
    )
