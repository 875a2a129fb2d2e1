"""The rule that the link has a kernel for every op of every model."""

from collections.abc import Iterator, Mapping

from budget.errors import printable
from budget.firmware.state import Firmware, Link, LoadedModel
from budget.records.limits import Failure, Finding, Unverified
from budget.target import DeclaredOp

_RESOLVER = "Use the resolver from 'budget generate', or add {} to yours."


def kernels_linked(firmware: Firmware) -> Iterator[Finding]:
    """Fail a link that lacks a kernel which a model needs, and doubt one that does not show its kernels."""
    link = firmware.link
    if not (link and firmware.arenas) or firmware.tflm_absent:
        return
    footprint = link.footprint
    if not footprint.has_tflm:
        fault = "The link holds no interpreter of TFLM's, so nothing shows that it can run a model."
        yield Unverified(
            "kernels-unseen", fault, "Link the inference code, or forecast it with 'budget plan'."
        )
        return
    interpreted = [m for m in firmware.models if not m.baked and m.name not in footprint.baked]
    if not interpreted:
        return
    if not footprint.has_interpreter:
        fault = f"{interpreted[0].name}: the link holds only baked models, and no interpreter for this one."
        yield Failure("kernel-missing", fault, "Link its inference code, or set 'bake: true' for it.")
        return
    if not link.has_map:
        fault = "An ELF alone does not show which kernels are registered, so one may be missing."
        yield Unverified("kernels-unseen", fault, "Give its map too.")
        return
    if footprint.hides_registrations:
        fault = "LTO hides which kernels are registered, so one may be missing."
        yield Unverified("kernels-unseen", fault, "Use the generated resolver, and accept this.")
        return
    if link.image.discards is False:
        fault = "The linker removed no unused sections, so a kernel may be linked and not registered."
        yield Unverified("kernels-unseen", fault, "Link with -Wl,--gc-sections.")
    for model in interpreted:
        yield from _lacking(model, link, firmware.config.ops)


def _lacking(model: LoadedModel, link: Link, declared: Mapping[str, DeclaredOp]) -> Iterator[Finding]:
    missing = []
    for op in dict.fromkeys((*model.graph.ops, *model.settings.reserve_ops)):
        nodes = [node for node in model.graph.nodes if node.op == op]
        types = {
            name.partition(":")[2].removesuffix("REF")
            for name in link.registrations
            if name.partition(":")[0] == op
        }
        if op in declared and (function := declared[op].registration):
            if not link.image.defines(function.removeprefix("::")):
                fault = f"{model.name}: the link does not show {function}, which registers {printable(op)}."
                yield Unverified("kernels-unseen", fault, "If it is inline, accept this.", subject=model.name)
        elif not types:
            missing.append(op)
        elif "" not in types and op in model.settings.reserve_ops:
            fault = f"{model.name}: {op} is reserved for any type, and linked only for {min(types).lower()}."
            yield Failure("kernel-missing", fault, _RESOLVER.format("its general registration"))
        # A resolver takes one registration of an op, which has to serve all its nodes.
        elif "" not in types and not any(
            all(_serves(each, node.type_suffix) for node in nodes) for each in types
        ):
            has, needs = (
                " and ".join(sorted(names)).lower() for names in (types, {n.type_suffix for n in nodes})
            )
            fault = f"{model.name}: the link has {op} only for {has}, and the model needs it for {needs}."
            yield Failure("kernel-missing", fault, _RESOLVER.format("its general registration"))
    if missing:
        fault = f"{model.name}: the link has no kernel for {', '.join(missing)}."
        yield Failure("kernel-missing", fault, _RESOLVER.format("them" if missing[1:] else "it"))


def _serves(registration: str, node: str) -> bool:
    return registration == node.removesuffix("_UNBIASED")
