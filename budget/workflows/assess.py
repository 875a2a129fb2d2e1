"""Judge a firmware. Every command that has a verdict gets it here."""

from collections.abc import Sequence

from msgspec.structs import replace

from budget.config.settings import Limit
from budget.firmware.state import Comparison, Firmware
from budget.firmware.to_report import figures
from budget.limits.culprits import with_culprits
from budget.limits.judge import judge
from budget.limits.kinds import KINDS
from budget.limits.warnings import warnings
from budget.records.forecast import Advice
from budget.records.kinds import OVERFLOWS
from budget.records.limits import Failure, Finding, Unverified, Verdict
from budget.records.remedy import Remedy
from budget.records.report import Report
from budget.report.wording import broken_limit, failure_text, unchecked_limit
from budget.rules.after_run import after_run
from budget.rules.table import RULES
from budget.rules.views import with_twins
from budget.workflows.doubts import failures_of_doubts

_Judged = list[tuple[Limit, Verdict]]


def assess(
    firmware: Firmware,
    *findings: Finding,
    advise: bool = True,
    is_partial: bool = False,
    in_build: bool = False,
) -> Report:
    """Return the report on a firmware, held to the rules and the limits. `findings` are the caller's.

    `is_partial` says that the user has knowingly left out something that limits need, such as TFLM or Invoke.
    `in_build` says that a build waits for the report, so that nothing is baked only to price the advice.
    """
    report, judged = _judge(firmware, figures(firmware), findings, is_partial)
    is_over = any(v.ok is False for _, v in judged) or any(c.kind in OVERFLOWS for c in report.causes or ())
    return replace(
        report,
        regions=with_twins(report.regions, firmware.config.board),
        change=firmware.comparison and firmware.comparison.change,
        advice=_advice(firmware, in_build) if advise and firmware.whole else None,
        label=firmware.config.label,
        remedy=_remedy(firmware, judged) if advise and is_over else None,
    )


def verdict_on(firmware: Firmware, *, is_partial: bool = False) -> Report:
    """Return only the limits, the failures and the doubts of `assess`. A long model's figures take time."""
    return _judge(firmware, Report(), (), is_partial)[0]


def _judge(
    firmware: Firmware, report: Report, findings: Sequence[Finding], is_partial: bool
) -> tuple[Report, _Judged]:
    config = firmware.config
    ruled = list(after_run(firmware, (*firmware.notes, *(each for rule in RULES for each in rule(firmware)))))
    judged, of_limits = _judge_limits(firmware)
    verdicts = [verdict for _, verdict in judged]
    warned = list(warnings(firmware, verdicts))
    unjudged = (each for each in warned if isinstance(each, str))
    found = list(dict.fromkeys((*ruled, *of_limits, *findings, *unjudged)))
    causes = [each for each in found if isinstance(each, Failure)]
    if firmware.not_run and not causes:
        found.append(firmware.not_run)
    unverified = [replace(u, accepted=config.accepts(u)) for u in found if isinstance(u, Unverified)]
    causes += failures_of_doubts(firmware, unverified, is_partial=is_partial or firmware.tflm_absent)
    report = replace(
        report,
        limits=tuple(verdicts) if verdicts or firmware.whole else None,
        notes=tuple(each for each in found if isinstance(each, str)),
        failures=tuple(map(failure_text, causes)),
        causes=tuple(causes) or None,
        unverified=tuple(unverified),
        warnings=tuple(each for each in warned if isinstance(each, Verdict)) or None,
    )
    return report, judged


def _judge_limits(firmware: Firmware) -> tuple[_Judged, list[Finding]]:
    """Return each limit that this command can check with its verdict, and what is wrong or unchecked."""
    verdicts, found = [], list[Finding]()
    for limit in firmware.config.enforced:
        kind = KINDS[limit.kind]
        if usage := kind.usage(firmware, limit):
            verdict = with_culprits(judge(limit, kind, usage), firmware)
            verdicts.append((limit, verdict))
            if (
                finding := broken_limit(verdict)
                or usage.why
                or unchecked_limit(verdict, usage.cure, limit.key)
            ):
                found.append(finding)
        elif limit.file is None:
            # The limits in budget.yaml are there for other commands too, but a flag was meant for this one.
            name = f"{limit.name}.{limit.memory}" if limit.memory else limit.name
            fault = f"The limit on {name} is NOT CHECKED by this command."
            fix = "'budget check' holds a link to it."
            found.append(Unverified("limit-not-checked", fault, fix, subject=limit.key))
    return verdicts, found


def with_baseline(firmware: Firmware) -> Firmware:
    """Return the firmware with its change against the baseline of the settings, if they name one."""
    config = firmware.config
    if config.baseline:
        from budget.firmware.baseline import compared

        return firmware._replace(comparison=compared(config.baseline, figures(firmware), config))
    if config.limits_of("growth"):
        return firmware._replace(comparison=Comparison(figures(firmware)))
    return firmware


def _advice(firmware: Firmware, in_build: bool) -> tuple[Advice, ...] | None:
    from budget.advice.advise import advise  # with the map readers, which `budget arena` has no use for

    return advise(firmware, in_build=in_build) or None


def _remedy(firmware: Firmware, judged: _Judged) -> Remedy | None:
    from budget.remedy.search import remedy  # with shrinking, which a pass should not wait for

    return remedy(firmware, judged)
