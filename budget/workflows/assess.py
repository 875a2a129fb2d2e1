"""Judge a firmware. Every command that has a verdict gets it here."""

from msgspec.structs import replace

from budget.firmware import Comparison, Firmware
from budget.firmware.figures import figures
from budget.limits import KINDS, RULES
from budget.limits.culprits import with_culprits
from budget.limits.judge import judge
from budget.limits.settled import with_run
from budget.limits.warnings import warnings
from budget.records.forecast import Advice
from budget.records.limits import Failure, Finding, Unverified, Verdict
from budget.records.report import Report
from budget.report.wording import broken_limit, failure_text, unchecked_limit


def assess(firmware: Firmware, *findings: Finding, advise: bool = True) -> Report:
    """The firmware's figures, held to the rules and the limits. `findings` are the caller's own."""
    config, verdicts = firmware.config, []
    ruled = (*firmware.notes, *(each for rule in RULES for each in rule(firmware)))
    found: list[Finding | None] = [*with_run(firmware, ruled)]
    for limit in config.enforced:
        if usage := KINDS[limit.kind].usage(firmware, limit):
            verdicts.append(with_culprits(judge(limit, KINDS[limit.kind], usage), firmware))
            found.append(broken_limit(verdicts[-1]) or usage.why or unchecked_limit(verdicts[-1], usage.cure))
        elif limit.file is None:
            # The limits in budget.yaml are there for other commands too, but a flag was meant for this one.
            name = f"{limit.name}.{limit.memory}" if limit.memory else limit.name
            fault = f"The limit on {name} is NOT CHECKED by this command."
            found.append(Unverified("limit-not-checked", fault, "'budget check' holds a link to it."))
    warned = list(warnings(firmware, verdicts))
    found = list(dict.fromkeys((*found, *findings, *(each for each in warned if isinstance(each, str)))))
    causes = [each for each in found if isinstance(each, Failure)]
    unverified = [replace(u, accepted=u.kind in config.accept) for u in found if isinstance(u, Unverified)]
    if config.strict and (kinds := dict.fromkeys(item.kind for item in unverified if not item.accepted)):
        fix = f"Establish it as its line says, or add it to 'accept: [{', '.join(kinds)}]'."
        causes.append(Failure("strict", "something is unverified, and 'strict' is on.", fix))
    return replace(
        figures(firmware),
        limits=tuple(verdicts) if verdicts or firmware.whole else None,
        change=firmware.comparison and firmware.comparison.change,
        advice=_advice(firmware) if advise and firmware.whole else None,
        notes=tuple(each for each in found if isinstance(each, str)),
        failures=tuple(map(failure_text, causes)),
        causes=tuple(causes) or None,
        unverified=tuple(unverified),
        warnings=tuple(each for each in warned if isinstance(each, Verdict)) or None,
        label=config.label,
    )


def with_baseline(firmware: Firmware) -> Firmware:
    """The firmware with its change against the baseline of the settings, if they name one."""
    config = firmware.config
    if config.baseline:
        from budget.firmware.baseline import compared

        return firmware._replace(comparison=compared(config.baseline, figures(firmware), config))
    return (
        firmware._replace(comparison=Comparison(figures(firmware)))
        if config.limits_of("growth")
        else firmware
    )


def _advice(firmware: Firmware) -> tuple[Advice, ...] | None:
    from budget.advice import advise  # with the map readers, which `budget arena` has no use for

    return advise(firmware) or None
