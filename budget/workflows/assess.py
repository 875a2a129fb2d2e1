"""Judge a firmware. Every command that has a verdict gets it here."""

from dataclasses import replace

from budget.firmware import Comparison, Firmware
from budget.firmware.figures import figures
from budget.limits import KINDS, RULES
from budget.limits.judge import judge
from budget.records.forecast import Advice
from budget.records.limits import Failure
from budget.records.report import Report
from budget.report.wording import broken_limit, failure_text


def assess(firmware: Firmware, *findings: Failure | str, advise: bool = True) -> Report:
    """The firmware's figures, held to the rules and the limits. `findings` are the caller's own."""
    found: list[Failure | str | None] = [
        *firmware.notes,
        *(each for rule in RULES for each in rule(firmware)),
    ]
    verdicts = []
    for limit in firmware.config.all_limits:
        if usage := KINDS[limit.kind].usage(firmware, limit):
            verdicts.append(judge(limit, KINDS[limit.kind], usage))
        elif limit.file is None and limit.kind != "growth":
            # The limits in budget.yaml are there for other commands too, but a flag was meant for this one.
            name = f"{limit.name}.{limit.memory}" if limit.memory else limit.name
            found.append(
                f"The limit on {name} is NOT CHECKED by this command. 'budget check' holds a link to it."
            )
    found += (*map(broken_limit, verdicts), *findings)
    causes = tuple(each for each in found if isinstance(each, Failure))
    return replace(
        figures(firmware),
        limits=tuple(verdicts) if verdicts or firmware.whole else None,
        change=firmware.comparison and firmware.comparison.change,
        advice=_advice(firmware) if advise and firmware.whole else None,
        notes=tuple(each for each in found if isinstance(each, str)),
        failures=tuple(map(failure_text, causes)),
        causes=causes or None,
    )


def with_baseline(firmware: Firmware) -> Firmware:
    """The firmware with its change against the baseline of the settings, if they name one."""
    config = firmware.config
    if config.baseline:
        from budget.firmware.baseline import compared

        return firmware._replace(comparison=compared(config.baseline, figures(firmware), config))
    return firmware._replace(comparison=Comparison(figures(firmware))) if config.growth else firmware


def _advice(firmware: Firmware) -> tuple[Advice, ...] | None:
    from budget.advice import advise  # with the map readers, which `budget arena` has no use for

    return advise(firmware) or None
