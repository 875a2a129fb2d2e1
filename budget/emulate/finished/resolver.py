"""Ask a firmware's resolver which ops it lacks, or supply one where its set-up cannot be followed."""

import re
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

from budget.emulate.cpu import PAGE
from budget.emulate.faults import Fault
from budget.emulate.finished.device import Device
from budget.emulate.finished.names import BYTES, SIZE, Function, Names
from budget.emulate.finished.routines import text_at
from budget.model.flatbuffer import builtin_code
from budget.model.graph import Graph, Node
from budget.symbols import plain_name

_SLOTS = 16  # of a resolver's vtable, at most
_CUSTOM = 32
_INVOKE_OFFSET, _CODE_OFFSET = 12, 20  # in a registration; a custom op's name follows
_LIMIT = 10_000_000
_PAINT = b"\xa5" * 64
_REGISTER = re.compile(r"(?:\w+::)*Register_(\w+)")
_TYPED = re.compile(r"tflite::.*Eval\w*?Int(4|8|16)(x8|_Int16)?")  # as CMSIS-NN's kernels are named
_PARSER = re.compile(r"tflite::Parse\w+")
_SHARED_PARSERS = {"pool2d": "pool", "mean": "reducer", "sum": "reducer", "reduce": "reducer"}
# Offsets in the spare memory.
_NAME, _RESOLVER, _VTABLE, _REPORTER, _INTERPRETER, _REGISTRATIONS = (
    0x400,
    0x800,
    0x900,
    0xA00,
    0x1000,
    0x8000,
)


def kernels_of(device: Device, resolver: int, graph: Graph) -> dict[str, int | None]:
    """Return the function that the resolver at this address has for invoking each of the graph's ops.

    It is None for an op that the resolver does not find, and the result is empty if that cannot be asked. A
    library without error strings does not name such ops itself.
    """
    machine, kernels = device.machine, dict[str, int | None]()
    try:
        table = machine.words(machine.words(resolver, 1)[0], _SLOTS)
        slots = {_role(device, pointer): pointer & ~1 for pointer in reversed(table)}
        for op, is_custom in dict.fromkeys((node.op, node.is_custom) for node in graph.nodes):
            machine.write(device.spare + _NAME, op.encode()[:1000] + b"\0")
            key = device.spare + _NAME if is_custom else builtin_code(op)
            if find := slots.get("custom" if is_custom else "builtin"):
                found = machine.call(find, resolver, key, limit=_LIMIT).value
                kernels[op] = machine.words(found + _INVOKE_OFFSET, 1)[0] & ~1 if found else None
    except Fault:
        return {}
    return kernels


def of_other_types(
    names: Names, kernels: Mapping[str, int | None], graph: Graph
) -> Iterator[tuple[Node, str]]:
    """Yield each node whose kernel is for other types only, with that kernel's name. TFLM does not notice."""
    for node in graph.nodes:
        name = names.plain.get(kernels.get(node.op) or 0, "")
        if (typed := _TYPED.fullmatch(name)) and node.outputs:
            inputs = {tensor.type for tensor in node.inputs if tensor}
            taken = "int16" if typed[1] == "16" else "int8"
            given = "int16" if typed[2] == "_Int16" else taken
            is_right = taken in inputs and node.outputs[0].type == given
            if not is_right or ("int4" in inputs) != (typed[1] == "4"):
                yield node, name.rpartition("::")[2]


def may_register(names: Names, not_run: Iterable[int], ops: Iterable[str]) -> bool:
    """Whether each op has a Register_ function among those that were not run, so that it may yet be added."""
    linked = [_folded(names.plain[each].rpartition("Register")[2]) for each in not_run]
    wanted = list(map(_as_registered, ops))
    return bool(wanted) and all(
        any(re.fullmatch(rf"{re.escape(op)}((int|float).*)?", n) for n in linked) for op in wanted
    )


def _role(device: Device, pointer: int) -> str:
    """Return what a slot of a resolver's vtable is for: "builtin", "custom", "parser" or "".

    Slots move from tree to tree, so each is known by the function that it points at.
    """
    if role := next((role for role, stub in device.stubs.items() if stub == pointer), ""):
        return role
    name = device.names.spellings(pointer)
    if "GetOpDataParser" in name:
        return "parser"
    if re.search(r"FindOp(EPKc|\(char const\*\))(?!i)", name):
        return "custom"
    return "builtin" if re.search(r"FindOp.{0,12}BuiltinOperator(E(?!i)|\))", name) else ""


class Supplied:
    """A set-up of the host's own, which makes an interpreter whose resolver has every op that is linked."""

    def __init__(self, device: Device) -> None:
        self._device, self._machine, self._names = device, device.machine, device.names
        self._answers: dict[str, dict[int | bytes, int]] = {"builtin": {}, "custom": {}, "parser": {}}
        for role in self._answers:
            device.stubs[role] = self._machine.stub(partial(self._answer, role))

    def entry(self, graph: Graph, variables: int) -> Callable[[], None]:
        """Return a plan's entry that makes an interpreter for this graph, and calls AllocateTensors."""
        return partial(self._set_up, graph, variables)

    def _answer(self, role: str) -> None:
        key = self._machine.cpu.argument(1)
        self._machine.leave(
            self._answers[role].get(text_at(self._machine, key) if role == "custom" else key, 0)
        )

    def _set_up(self, graph: Graph, variables: int) -> None:
        names, spare = self._names, self._device.spare
        self._make_resolver(graph)
        values = {BYTES: 0, SIZE: 0, "ErrorReporter": spare + _REPORTER, "this": spare + _INTERPRETER}
        values |= dict.fromkeys(("MicroOpResolver", "OpResolver"), spare + _RESOLVER)
        self._machine.write(spare + _REPORTER, struct.pack("<I", self._vtable("MicroErrorReporter") or 0))
        twins = [each for each in names.constructors if "MicroAllocator" in each.parameters]
        makers = [
            each
            for name in ("RecordingMicroAllocator", "MicroAllocator")  # the first takes more of the arena
            for each in names.find(f"tflite::{name}::Create")
            if each.parameters.count(SIZE) == 1 and "MicroMemoryPlanner" not in each.parameters
        ]
        direct = [each for each in names.constructors if BYTES in each.parameters]
        if twins and makers:
            values["MicroAllocator"] = self._call(makers[0], values)
            for function in names.variable_makers[: bool(variables)]:
                values["MicroResourceVariables"] = self._call(function, values | {"int": variables})
        elif not direct:
            raise Fault("no function that takes an arena is linked")
        self._call(twins[0] if twins and makers else direct[0], values)
        self._machine.query(names.allocate[0].address, values["this"], limit=_LIMIT)

    def _call(self, function: Function, values: dict[str, int]) -> int:
        arguments = (values.get(kind, 0) for kind in function.parameters[:12])
        return self._machine.query(function.address, *arguments, limit=_LIMIT)

    def _vtable(self, name: str) -> int | None:
        """Return the address of the first slot in a class's vtable, or None. Two words come before it."""
        tables = (
            each for each in self._machine.program.objects if each.name.startswith(("_ZTV", "vtable for"))
        )
        return next((each.address + 8 for each in tables if plain_name(each.name).endswith(name)), None)

    def _make_resolver(self, graph: Graph) -> None:
        machine, spare = self._machine, self._device.spare
        own = self._vtable("MicroMutableOpResolver") or self._vtable("OpResolver")
        if own is None:
            raise Fault("the vtable of its resolver is not among its symbols")
        table = machine.words(own, _SLOTS)
        slots = [self._device.stubs.get(_role(self._device, pointer), pointer) for pointer in table]
        machine.write(spare + _VTABLE, struct.pack(f"<{_SLOTS}I", *slots))
        machine.write(spare + _RESOLVER, struct.pack("<I", spare + _VTABLE))
        for answers in self._answers.values():
            answers.clear()
        for index, (op, is_custom) in enumerate(sorted({(node.op, node.is_custom) for node in graph.nodes})):
            place, name = spare + _REGISTRATIONS + index * PAGE // 4, op.encode()[:900]
            code = _CUSTOM if is_custom else builtin_code(op)
            if self._register(op, place):
                machine.write(place + _CODE_OFFSET, struct.pack("<II", code, place + len(_PAINT)))
                machine.write(place + len(_PAINT), name)
                self._answers["custom" if is_custom else "builtin"][name if is_custom else code] = place
                self._answers["parser"][code] = self._parser(op)

    def _register(self, op: str, place: int) -> bool:
        """Put an op's registration at `place`, and return whether one is linked.

        It is the general one, or else a typed one.
        """
        wanted, machine = _as_registered(op), self._machine
        linked = {_folded(name.rpartition("Register_")[2]): name for name in self._names.matching(_REGISTER)}
        typed = (
            name
            for kind, name in sorted(linked.items())
            if re.fullmatch(rf"{re.escape(wanted)}(int|float).*", kind)
        )
        name = linked.get(wanted) or next(typed, None)
        if name is None:
            return False
        machine.write(place, _PAINT)
        result = machine.query(self._names.find(name)[0].address, place, limit=_LIMIT)
        if machine.read(place, len(_PAINT)) == _PAINT:  # so it returned a pointer
            machine.write(place, machine.read(result, _CODE_OFFSET))
        return True

    def _parser(self, op: str) -> int:
        linked = {_folded(name).removeprefix("tfliteparse"): name for name in self._names.matching(_PARSER)}
        shared = (parser for word, parser in _SHARED_PARSERS.items() if word in _folded(op))
        name = next((linked[each] for each in (_folded(op), *shared, "opdata") if each in linked), None)
        if name is None and builtin_code(op) != _CUSTOM:
            raise Fault(f"the function that parses {op} is not among its symbols")
        return self._names.find(name)[0].address | self._machine.cpu.code_bit if name else 0


def _as_registered(op: str) -> str:
    """Return an op's name as its Register_ function has it, folded."""
    return re.sub("^(signal|tflite)", "", _folded(op))


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
