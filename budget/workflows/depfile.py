"""A rule for Make that says when `generate` has to run again.

The file is the target of its own rule. The generated files cannot be: one that would not change keeps its
time, and so would look out of date for ever. For Budget.cmake the file holds a description of the
generated code, and the rule is beside it.
"""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from budget.config import Config
from budget.errors import BudgetError
from budget.files import write_files
from budget.report import Report
from budget.tflm.tree import TflmTree
from budget.workflows import make_rule
from budget.workflows.for_cmake import description
from budget.workflows.generated_folder import spelt_for
from budget.workflows.guard import check_output, input_files
from budget.workflows.outputs import KINDS, ROUTINES, STARTUP, Output, measured_files, outputs

_LONG_AGO = 400_000_000  # 1982, which every file system can hold


def check_depfile(path: Path, config: Config, generated: Iterable[Path]) -> None:
    """Raise BudgetError if a depfile cannot list these files, or would replace any other kind of file."""
    files = [*generated, *_inputs(config)]
    check_output(path, (*files, *input_files(config)), "--depfile")
    make_rule.check_names((path, *files))
    make_rule.check_replaceable(
        make_rule.rule_beside(path) if make_rule.is_for_cmake(path) else path, "--depfile"
    )


def write_depfile(path: Path, config: Config, report: Report) -> None:
    """Write the rule that lists all that `generate` read and wrote.

    After a failure the file is made to look old, so that Make runs the command, and fails, again.
    """
    rows = report.files or ()
    generated, files = [Path(row.path) for row in rows], make_rule.with_package(_inputs(config))
    if make_rule.is_for_cmake(path):
        rule = make_rule.rule_text(path, files)
        write_files({make_rule.rule_beside(path): rule, path: description(config, generated)})
    else:
        files += generated  # so that one which is deleted or edited comes back
        write_files({path: make_rule.rule_text(path, files)})
    if not report.ok:
        _set_time(path, (_LONG_AGO, _LONG_AGO))
    elif any(row.status == "written" for row in rows) or not any(map(_is_from_the_future, files)):
        _set_time(path, None)


def describe_only(path: Path, config: Config, out: Path, kinds: Collection[str]) -> None:
    """Tell Budget.cmake which files `generate` will write, and leave it to the build to make them."""
    files = [
        out / spelt_for(out, name)
        for each in asked_outputs(outputs(config, None), kinds)
        for name in each.files
    ]
    check_depfile(path, config, files)
    write_files({path: description(config, files)})
    _set_time(path, (_LONG_AGO, _LONG_AGO))


def asked_outputs(every: Iterable[Output], kinds: Collection[str]) -> Iterator[Output]:
    """Yield the outputs of these kinds, and those that have to come with them."""
    return (each for each in every if each.kind in kinds or _comes_with(each, kinds))


def _comes_with(output: Output, kinds: Collection[str]) -> bool:
    if output.kind != STARTUP:
        return output.kind == ROUTINES and "resolver" in kinds
    # A baked model can only be run through its start-up header, and the same source has to compile in a
    # build that does not bake it. There, that header needs each of the others.
    (model,) = output.models
    if model.bake:
        return "model" in kinds
    return model.is_ever_baked and model.has_own_allocator and set(KINDS) <= set(kinds)


def _set_time(path: Path, times: tuple[int, int] | None) -> None:
    try:
        os.utime(path, times)
    except OSError as error:
        raise BudgetError(
            f"cannot set the file's time ({error.strerror})", file=path, fix="Check the output folder."
        ) from None


def _inputs(config: Config) -> Iterator[Path]:
    tree, measure = TflmTree.open(config.tflm) if config.tflm else None, config.measure
    yield from filter(None, (config.path, *(model.path for model in config.models)))
    yield from (file for output in outputs(config, tree) for file in output.reads)
    yield from (file for file in config.watched if file.is_file())
    if any(model.measured for model in config.models):
        library = measure.library or (tree.find_library() if tree and not measure.results else None)
        files = measure.results, library, *measured_files(config)
        yield from (file for file in files if file and file.exists())


def _is_from_the_future(file: Path) -> bool:
    """Whether a file's time lies ahead of the clock.

    Make starts again whenever a file that it includes is touched. With such an input it would not end.
    """
    return file.stat().st_mtime > time.time()
