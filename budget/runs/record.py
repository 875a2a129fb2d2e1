"""The record of a run, and the choice among several."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from budget.names import interpreter_label
from budget.records.limits import Failure, Finding, Unverified
from budget.records.measurement import Inference, Measurement, Startup
from budget.records.models import ModelRow

KEPT_SUFFIX = ".run.json"  # after the name of a firmware's file, beside which the gate keeps its runs


class Run(Struct, frozen=True):
    """What one model did on one interpreter. What was found of no single interpreter has a run of its own."""

    source: Literal["library", "stored", "firmware"]
    model: str = ""
    interpreter: int = 1  # a firmware may have several for one model
    measurement: Measurement | None = None
    startup: Startup | None = None  # how the firmware set the model up
    failures: tuple[Failure, ...] = ()
    doubts: tuple[Unverified, ...] = ()
    described: ModelRow | None = None  # a firmware's model, which the settings may not list

    @property
    def findings(self) -> tuple[Failure | Unverified, ...]:
        """The failures that the run showed, then the doubts that it left."""
        return *self.failures, *self.doubts

    def finding(self, findings: Iterable[Finding]) -> "Run":
        """Return the run with these findings too."""
        every = dict.fromkeys((*self.findings, *findings))
        failures = tuple(each for each in every if isinstance(each, Failure))
        return replace(self, failures=failures, doubts=tuple(u for u in every if isinstance(u, Unverified)))

    @property
    def label(self) -> str:
        """The run's name in a report, which tells a model's interpreters apart."""
        return interpreter_label(self.model, self.interpreter)

    @property
    def inference(self) -> Inference | None:
        """The record of what Invoke did, or None if it was not run to its end."""
        return self.measurement.inference if self.measurement else None

    @property
    def was_invoked(self) -> bool:
        """Whether an inference ran to its end, whether or not it was measured."""
        return bool(self.inference or (self.startup and self.startup.invoked))

    @property
    def has_stand_ins(self) -> bool:
        """Whether the host ran some routines, so that the stack and the instructions leave those out."""
        return bool(self.startup and self.startup.stand_ins)


def in_firmware(runs: Iterable[Run], model: str | None = None) -> list[Run]:
    """Return the runs of a firmware's interpreters: all of them, or those of one model."""
    return [run for run in runs if run.startup and model in (None, run.model)]


def on_library(runs: Iterable[Run], model: str) -> Run | None:
    """Return the model's run on the user's library, whether it was made now or stored."""
    return next((run for run in runs if run.source != "firmware" and run.model == model), None)


def counting_run(runs: Iterable[Run], model: str, known_minimum: int) -> Run | None:
    """Return the run of the firmware whose minimum counts in place of the one that is known without it.

    That is the run which needs most. If its set-up was not followed, the resolver and the allocator were
    ours, and may have taken less than the firmware's. It can then only raise the minimum.
    """
    measured = [(run.measurement.minimum, run) for run in in_firmware(runs, model) if run.measurement]
    minimum, run = max(measured, key=lambda pair: pair[0], default=(0, None))
    return run if run and run.startup and (run.startup.followed or minimum > known_minimum) else None
