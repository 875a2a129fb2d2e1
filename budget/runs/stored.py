"""Take a model's run from a report that 'budget measure' stored."""

from contextlib import suppress
from pathlib import Path

from budget.config import Config
from budget.config.settings import Model
from budget.errors import BudgetError
from budget.model.graph import Graph
from budget.records.measurement import Measurement
from budget.report import read_report
from budget.runs.context import fingerprint, in_context, library_digest
from budget.runs.record import Run


def stored_run(path: Path, model: Model, graph: Graph, config: Config) -> Run:
    """Return the run that the report holds of this model, and refuse one that was made from anything else."""
    found, library = _find(path, model, graph, config), config.measure.library
    if found is None:
        fault = f"it holds no measurement of {model.name} as it is now, with these settings"
    elif found.inference is None:
        fault = "it was made with --arena-only, which does not see what Invoke does"
    # Where the library is not at hand, as in a CI without TFLM, the measurement has to be taken on trust.
    elif library and library.exists() and found.library != library_digest(library, config):
        fault = "it was made with another library, or other kernels of your own"
    else:
        return Run("stored", model.name, measurement=in_context(found, graph, config))
    raise BudgetError(fault, file=path, fix="Write it again with 'budget measure --format json'.")


def is_stored(model: Model, graph: Graph, config: Config) -> bool:
    """Whether the settings name a report that holds a measurement of this graph."""
    with suppress(BudgetError):  # `stored_run` reports that, where a measurement is needed
        return bool(config.measure.results and _find(config.measure.results, model, graph, config))
    return False


def _find(path: Path, model: Model, graph: Graph, config: Config) -> Measurement | None:
    wanted, rows = fingerprint(model, graph, config), read_report(path).models or ()
    return next((r.measurement for r in rows if r.measurement and r.measurement.fingerprint == wanted), None)
