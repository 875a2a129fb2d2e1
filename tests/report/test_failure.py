"""A failure says what broke, why and what to do, in every format, and under a build on one screen."""

import csv
import io
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
import yaml
from msgspec.structs import replace

from budget.records.change import ArenaChange, Figure, LayerChange, ModelChange
from budget.records.forecast import Advice
from budget.records.layers import LayerRow
from budget.records.limits import Failure, Share, Unverified, Verdict
from budget.records.models import ModelRow
from budget.records.remedy import Promise, Remedy, Step
from budget.report import render
from budget.report.changes import compare
from budget.report.wording import broken_limit, failure_text
from budget.workflows.report import combined
from tests.reports import link

YAML = ("specialise: shapes", "models:", "  kws: {shrink: {overlap: true}}")
REMEDY = Remedy(
    is_enough=True,
    limits=(Promise("total", "flash", 9000, 9500, 8000), Promise("RAM", "sram", 4096, 6000, 4000)),
    lines=YAML,
    steps=(Step("shrink", "shrink kws", -1500), Step("overlap", "overlap kws", 0, -2000, "Link it again.")),
    flash=-1500,
    sram=-2000,
    time=0.02,
)


def firmware(model, arena):
    return link(
        ("model", "kws", "kModelData", "kws.o", model, 0),
        ("arena", "kws", "arena", "main.o", 0, arena),
        ("application", "main.o", "main", "main.o", 1500, 0),
    )


def over(name, memory, used, limit, **more):
    kind = "total" if name == "total" else "component"
    return Verdict(name, memory, limit, used, False, limit - used, kind, file="budget.yaml", line=3, **more)


def failing(report, limits=(), causes=(), **more):
    causes = (*causes, *map(broken_limit, limits))
    return replace(report, limits=limits, causes=causes, failures=tuple(map(failure_text, causes)), **more)


def retrained(*, has_baseline=True, remedy=REMEDY):
    """A model that breaks two limits on Flash, and a region and a limit on SRAM."""
    layers = (LayerRow(0, 0, "CONV_2D", 1000, live=900), LayerRow(0, 1, "ADD", 6000, live=5000, peak=True))
    new = replace(firmware(8000, 6000), models=(ModelRow("kws", 8000, ("ADD",), layers=layers),))
    grown = LayerChange(0, 1, "ADD", "changed", Figure.of(3100, 6000), Figure.of(2000, 5000), peak=True)
    model = ModelChange("kws", "changed", Figure.of(5000, 8000), (), (), layers=(grown,))
    change = replace(compare(firmware(5000, 3000), new, "main.json"), models=(model,))
    owners = Share("model", 8000), Share("application", 1500)
    limits = (
        over("model", "flash", 8000, 7900),
        over("total", "flash", 9500, 9000, largest=owners),
        over("arena", "sram", 6000, 5000),
    )
    full = Failure("region-overflow", "region RAM is too full.", "", (Share("arena", 6000),), memory="sram")
    return failing(new, limits, [full], change=change if has_baseline else None, remedy=remedy)


def screen(report):
    lines = render(report, brief="build/report.json").splitlines()
    assert len(lines) <= 25 and max(map(len, lines)) <= 120
    return "\n".join(lines)


def test_a_retrained_model_is_understood_from_one_screen():
    assert screen(retrained()).splitlines() == [
        "FAILED: region RAM is too full.",
        "        Also, arena SRAM is 1,000 B over its limit (budget.yaml:3): 6,000 of 5,000 B.",
        "FAILED: total Flash is 500 B over its limit (budget.yaml:3): 9,500 of 9,000 B.",
        "        Also, model Flash is 100 B over its limit (budget.yaml:3): 8,000 of 7,900 B.",
        "Why:",
        "  change       Against main.json: Flash +3,000 B (+46.2%), SRAM +3,000 B (+100.0%).",
        "  SRAM         Grew: arena +3,000 B.",
        "  total Flash  Grew: model +3,000 B.",
        "  kws          model 5,000 -> 8,000 B.",
        "  kws          Layers that grew in live bytes: 1 ADD +3,000 B.",
        "  kws          Layers that grew in Flash: 1 ADD +2,900 B, (structure) +100 B.",
        "What to do:",
        "  To meet the limits, merge these lines into budget.yaml:",
        *("", *YAML, ""),
        "  Link it again.",
        "  Effect: Flash -1,500 B, SRAM -2,000 B, time +2.0%.",
        "  Steps: shrink kws, overlap kws.",
        "  Then met: total Flash 8,000 of 9,000 B, region RAM 4,000 of 4,096 B.",
        "For the full table, run: budget report build/report.json",
    ]


def test_without_a_baseline_the_cause_is_the_largest_owners_down_to_the_layers():
    text = screen(retrained(has_baseline=False))
    assert "Largest: model 8,000 B, application 1,500 B." in text and "Grew" not in text
    assert "Largest layers: 1 ADD 6,000 B, 0 CONV_2D 1,000 B, (structure) 1,000 B." in text
    assert "Its tensors peak at 5,000 B, in 1 ADD." in text


def test_a_baseline_in_which_nothing_grew_leaves_the_largest_owners_as_the_cause():
    report = retrained(has_baseline=False)
    text = screen(replace(report, change=compare(report, report, "main.json")))
    assert "No change against main.json." in text and "Largest: model 8,000 B" in text


def test_a_remedy_that_falls_short_says_how_much_is_missing_and_where():
    short = Promise("arena", "sram", 5000, 6000, 5200, largest=(Share("the tensors of kws", 5100),))
    text = screen(retrained(remedy=replace(REMEDY, is_enough=False, limits=(short,), time=None)))
    assert "At best, arena SRAM is still 200 B over: 5,200 of 5,000 B." in text
    assert "That leaves: the tensors of kws 5,100 B." in text
    assert yaml.safe_load(text.split("\n\n")[1])["specialise"] == "shapes"


@pytest.mark.parametrize("is_combined", [False, True])
@pytest.mark.parametrize("format", ["text", "markdown", "github", "junit", "csv", "html"])
def test_every_format_has_the_three_parts_in_order(format, is_combined, tmp_path):
    report = combined({tmp_path / "a.json": retrained()}) if is_combined else retrained()
    text = render(report, format)
    if format == "github":
        text = next(unquote(line) for line in text.splitlines() if "total Flash is" in line)
    elif format == "junit":
        text = ElementTree.fromstring(text.encode()).findtext(".//testcase[@name='model Flash']/failure")
    elif format == "csv":
        text = "\n".join(row["value"] for row in csv.DictReader(io.StringIO(text)))
    for words in ("total Flash is 500 B over", "Largest: model" if is_combined else "Grew: model", *YAML[1:]):
        assert words in text
        text = text.partition(words)[2]


def test_github_explains_each_fault_once():
    errors = render(retrained(), "github").splitlines()
    assert len(errors) == 4 and sum("What to do" in line for line in errors) == 2


def test_each_fix_is_tied_to_its_fault():
    causes = [Failure("crash", f"{name} crashes.", fix) for name, fix in ("aA", "bB", "cA")]
    assert render(failing(link(), causes=causes)).endswith(
        "FAILED: a crashes. [1]\nFAILED: b crashes. [2]\nFAILED: c crashes. [1]\n"
        "What to do:\n  [1] A\n  [2] B\n"
    )


def test_a_doubt_that_fails_the_check_is_on_the_screen():
    doubts = tuple(Unverified("not-run", f"Doubt {n}.") for n in range(40))
    text = screen(
        failing(link(), causes=[Failure("strict", "strict is on.", "Accept it.")], unverified=doubts)
    )
    assert text.startswith("FAILED: strict is on.\nUNVERIFIED: Doubt 0.") and "  Accept it." in text


@pytest.mark.parametrize("words", [1, 30, 500])
@pytest.mark.parametrize("count", [1, 3, 60])
def test_any_number_of_long_faults_fits_the_screen(count, words):
    base, long = retrained(), "word " * words + "x" * words
    causes = [base.causes[0], *(Failure("crash", f"{n} {long}.", f"Mend {n} {long}.") for n in range(count))]
    shares = tuple(Share(long, n) for n in range(count))
    limits = (*base.limits, *(over(f"{long}{n}", "flash", 2, 1, largest=shares) for n in range(count)))
    doubts = tuple(Unverified("not-run", f"{n} {long}.") for n in range(count))
    text = screen(failing(base, limits, causes, unverified=doubts, warnings=limits))
    assert text.startswith("FAILED: region RAM") and "FAILED: total Flash" in text and "\nWhy:\n" in text
    assert "\n".join(("", *YAML, "")) in text
    hidden = text.partition("FAILED: and ")[2].partition(" ")[0]
    assert text.count("FAILED:") + (int(hidden) - 1 if hidden else 0) == count + 2


def test_a_build_says_that_tflm_is_only_forecast():
    rows = tuple(replace(row, source="forecast") for row in retrained().components)
    line = "TFLM is not linked here, so the size of its code is a forecast.\n"
    assert render(replace(firmware(1, 1), components=rows), brief="").startswith(line)
    assert line in screen(replace(retrained(), components=rows)) and line not in screen(retrained())


def test_lines_to_paste_are_never_shown_in_part():
    lines = ("models:", *(f"  m{n}: {{shrink: true}}" for n in range(30)))
    report = retrained(remedy=replace(REMEDY, lines=lines))
    assert "m0:" not in screen(report) and "\n".join(lines) in render(report)


def test_a_comment_has_the_verdict_and_the_change_and_folds_the_rest():
    shown, fold, rest = render(retrained(), "markdown").partition("<details>")
    assert fold and "Against main.json" in shown and "\n".join(YAML) in shown and "|" not in shown
    assert "Headroom" in rest and len(shown.splitlines()) < 35

    met = Verdict("total", "flash", 9999, 9500, True, 499)
    passed = replace(retrained(), limits=(met,), failures=(), causes=None, remedy=None)
    shown, _, rest = render(passed, "markdown").partition("<details>")
    assert "1 of 1 limits met" in shown and "Against main.json" in shown and "| Changed " in shown
    assert "Headroom" in rest and "kModelData" in rest and "Against main.json" not in rest


@pytest.mark.parametrize(("saved", "is_named"), [(20_000, True), (100, False)])
def test_a_pass_names_a_large_saving_in_one_line(saved, is_named):
    advice = Advice("shrink", "It is padded.", "Shrink it.", saved, action="set 'shrink: true' under kws")
    report = replace(firmware(50_000, 100), advice=(advice,))
    line = f"\nTo save {saved:,} B of Flash, set 'shrink: true' under kws.\n"
    assert (line in render(report, brief="")) == (line in render(report, "markdown")) == is_named


def test_a_new_layer_at_the_peak_counts_only_by_what_the_peak_grew():
    report = retrained()
    (model,) = report.change.models
    new = LayerChange(0, 2, "MUL", "added", Figure.of(0, 0), Figure.of(0, 5000), peak=True)
    arena = ArenaChange(*[Figure.of(2000, 5000)] * 4)
    models = (replace(model, layers=(new, *model.layers), arena=arena),)
    text = screen(replace(report, change=replace(report.change, models=models)))
    assert "Layers that grew in live bytes: 1 ADD +3,000 B, 2 MUL +3,000 B." in text


def test_a_few_bytes_beside_a_large_growth_are_no_cause():
    report = retrained()
    old = link(
        ("model", "kws", "kModelData", "kws.o", 5000, 0), ("application", "main.o", "main", "main.o", 1496, 0)
    )
    assert "total Flash  Grew: model +3,000 B.\n" in screen(
        replace(report, change=compare(old, report, "old"))
    )
