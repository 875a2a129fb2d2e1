"""A link that cannot run its model fails, and one that does not show whether it can is unverified."""

from pathlib import Path

import pytest

from tests.libraries import build_library, link, uses
from tests.projects import chain
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

CONFIG = "board: stm32f411\nkernels: reference\naccept: [tflm-build]\nmodels:\n"
NET = "  net: {path: net.tflite, symbols: {arena: pool}}\n"
POOL = "alignas(16) char pool[8000];"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return build_library(tmp_path_factory.mktemp("tflm"))


def array(name, data):
    return f"alignas(16) extern const unsigned char {name}[] = {{{','.join(map(str, data))}}};"


@pytest.fixture
def check(budget, library):
    """Links these declarations and checks the result. Returns the kinds that fail and are unverified."""

    def run(*declared, keep="weights pool", ops=("RELU",), models=NET, flags="--elf app.elf", gc=True):
        body = uses(*ops) + "".join(f"sink = (int){name}; " for name in keep.split())
        link(Path.cwd(), body, library, declarations="\n".join(declared), gc=gc)
        if not flags:
            Path("app.elf").unlink()
        result = budget(f"check app.map {flags} --no-run --format json", config=CONFIG + models)
        run.report = report = result.json
        assert result.status == bool(report.get("causes", ()))
        doubts = {item["kind"] for item in report.get("unverified", ())} - {"tflm-build"}
        return {cause["kind"] for cause in report.get("causes", ())}, doubts

    return run


def saved(*ops, name="net", **options):
    chain(*ops, **options).save(Path(f"{name}.tflite"))
    return Path(f"{name}.tflite").read_bytes()


def test_a_link_with_all_that_the_model_needs_passes(check):
    assert check(array("weights", saved("RELU")), POOL) == (set(), set())
    assert check.report["outcome"] == "passed"


def test_a_missing_kernel_fails(check):
    assert check(array("weights", saved("RELU", "TANH")), POOL) == ({"kernel-missing"}, set())
    assert "no kernel for TANH" in check.report["failures"][0]


@pytest.mark.parametrize(("type", "failed"), [("int8", set()), ("float32", {"kernel-missing"})])
def test_a_kernel_for_one_type_serves_only_that(check, type, failed):
    assert check(array("weights", saved("SOFTMAX", type=type)), POOL, ops=["SOFTMAX:INT8"])[0] == failed


def test_without_garbage_collection_a_linked_kernel_proves_nothing(check):
    assert check(array("weights", saved("RELU")), POOL, gc=False) == (set(), {"kernels-unseen"})


@pytest.mark.parametrize("width", [255, 2])
def test_a_generated_array_of_another_model_fails(check, width):
    stale = saved("RELU", width=width)
    saved("RELU")
    declared = f"namespace net {{ {array('kModelData', stale)} }}"
    assert check(declared, POOL, keep="net::kModelData pool")[0] == {"other-model"}


def test_an_array_of_ones_own_that_differs_is_unverified(check):
    stale = saved("RELU", width=255)
    saved("RELU")
    assert check(array("weights", stale), POOL) == (set(), {"model-differs"})


def test_a_map_alone_does_not_show_a_models_bytes(check):
    assert check(array("weights", saved("RELU")), POOL, flags="") == (set(), {"model-unseen"})


def test_a_model_that_is_not_linked_is_unverified(check):
    saved("RELU")
    assert check(POOL, keep="pool") == (set(), {"model-not-found"})


def test_a_model_is_found_by_its_identifier_whatever_its_name(check):
    arrays = array("weights", saved("RELU")), array("lookup", saved("TANH", name="other", width=9))
    assert check(*arrays, POOL, keep="weights lookup pool") == (set(), {"model-not-listed"})
    assert any("'lookup'" in item["fault"] for item in check.report["unverified"])


@pytest.mark.parametrize(("offset", "failed"), [(2, {"model-misaligned"}), (4, set())])
def test_a_model_has_to_be_aligned_to_a_word(check, offset, failed):
    data = saved("RELU")
    source = (
        f".section .rodata.w; .balign 16; .space {offset}; .global weights; .type weights, %object;"
        f'weights: .incbin \\"net.tflite\\"; .size weights, {len(data)}; .text'
    )
    assert check(f'asm("{source}"); extern "C" const char weights[];', POOL)[0] == failed


def test_an_arena_in_flash_fails(check):
    pool = "alignas(16) extern const char pool[8000] = {1};"
    assert check(array("weights", saved("RELU")), pool)[0] == {"arena-misplaced"}


@pytest.mark.parametrize(("region", "failed"), [("ram", set()), ("FLASH", {"arena-misplaced"})])
def test_an_arena_has_to_lie_in_its_region(check, region, failed):
    models = NET.replace("symbols", f"arena: {{region: {region}}}, symbols")
    assert check(array("weights", saved("RELU")), POOL, models=models)[0] == failed


def test_an_arena_whose_zeros_are_stored_in_flash_gets_advice(check):
    check(array("weights", saved("RELU")), 'alignas(16) [[gnu::section(".data.pool")]] char pool[8000];')
    assert [a["flash"] for a in check.report["advice"] if a["kind"] == "arena-in-image"] == [8000]


@pytest.mark.parametrize(("size", "failed"), [(1024, {"arena-too-small"}), (8000, set())])
def test_each_model_is_held_to_its_own_arena(check, size, failed):
    arrays = array("wake_model", saved("RELU", name="wake")), array("cmd_model", saved("TANH", name="cmd"))
    arenas = f"alignas(16) char wake_arena[16000]; alignas(16) char cmd_arena[{size}];"
    keep, models = "wake_model cmd_model wake_arena cmd_arena", "  wake: wake.tflite\n  cmd: cmd.tflite\n"
    assert check(*arrays, arenas, keep=keep, ops=("RELU", "TANH"), models=models)[0] == failed
    assert next(row["sram"] for row in check.report["components"] if row["name"] == "arena") == 16000 + size


@pytest.mark.parametrize(("width", "failed"), [(256, set()), (5000, {"board-overflow"})])
def test_an_arena_on_the_heap_has_to_fit_the_ram(check, width, failed):
    assert check(array("weights", saved("RELU", width=width)), "char* pool;") == (failed, {"arena-on-heap"})


def test_a_tasks_stack_fails_until_it_is_measured(check):
    models = NET.replace("symbols", "stack: 2K, symbols")
    assert check(array("weights", saved("RELU")), POOL, models=models) == ({"stack-unmeasured"},) * 2
