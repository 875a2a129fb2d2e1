"""The generated resolver, compiled for the host against the test double, and run."""

import pytest

from budget.codegen.resolver import resolver_header
from budget.errors import BudgetError
from budget.tflm.resolver import Registration
from tests.projects import DOUBLE, run
from tests.support import needs_programs

needs_host_compiler = needs_programs("g++")

SOFTMAX_H = "tensorflow/lite/micro/kernels/softmax.h"
THREE = (
    Registration("RELU", "AddRelu"),
    Registration("SOFTMAX", "AddSoftmax", "tflite::Register_SOFTMAX_INT8", SOFTMAX_H),
    Registration("TANH", "AddTanh"),
)
MAIN = """
#include "net_resolver.h"
#include "net_resolver.h"
#include <stdio.h>
#include <stdlib.h>
static int calls_until_failure;
TfLiteStatus Added(const char* op, const char* kind) {
  for (; *op; ++op) printf("%02x", (unsigned char)*op);
  printf(" %s\\n", kind);
  return --calls_until_failure ? kTfLiteOk : kTfLiteError;
}
namespace my { namespace ops { Registration* Register() { static Registration it{"mine"}; return &it; } } }
int main(int, char** argv) {
  calls_until_failure = atoi(argv[1]);
  net::OpResolver resolver;
  return 10 * net::kOpCount + net::RegisterOps(resolver);
}
"""


def build(folder, registrations):
    """A function that runs RegisterOps, failing at the nth call. It gives the count, status and calls."""
    (folder / "net_resolver.h").write_text(resolver_header("net", registrations))
    (folder / "main.cc").write_text(MAIN)
    flags = ["-std=c++11", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{DOUBLE}"]
    compiled = run("g++", *flags, "main.cc", "-o", "main", cwd=folder)
    assert compiled.returncode == 0, compiled.stdout

    def register(failing_call=0):
        done = run(folder / "main", failing_call)
        calls = [line.split() for line in done.stdout.splitlines()]
        return *divmod(done.returncode, 10), [(bytes.fromhex(op).decode(), kind) for op, kind in calls]

    return register


@needs_host_compiler
def test_every_op_is_added_once_and_any_failure_is_returned(tmp_path):
    register = build(tmp_path, THREE)
    calls = [("RELU", "general"), ("SOFTMAX", "int8"), ("TANH", "general")]
    assert register() == (3, 0, calls)
    for failing in (1, 2, 3):
        assert register(failing) == (3, 1, calls[:failing])


@needs_host_compiler
def test_a_model_without_ops_compiles(tmp_path):
    assert build(tmp_path, ())() == (0, 0, [])


@needs_host_compiler
def test_custom_names_reach_the_resolver_as_they_are(tmp_path):
    names = ['"); exit(9); //', "a\\", "*/\n#error no\n", "??/", "é1", "%s\r"]
    register = build(tmp_path, [Registration(name, "AddCustom", "my::ops::Register") for name in names])
    assert register() == (6, 0, [(name, "mine") for name in names])


def test_a_forks_prefix_goes_before_tflms_headers_only():
    mine = Registration("MINE", "AddCustom", "Register_MINE", "ops/mine.h")
    text = resolver_header("net", [*THREE, mine], include_prefix="sdk/")
    assert [line for line in text.splitlines() if line.startswith("#include")] == [
        '#include "sdk/tensorflow/lite/micro/micro_mutable_op_resolver.h"',
        '#include "ops/mine.h"',
        f'#include "sdk/{SOFTMAX_H}"',
    ]


@pytest.mark.parametrize(("function", "header"), [("f(); g", None), ("f", 'a.h"\n#error'), ("a::", None)])
def test_a_function_or_header_that_is_not_one_is_refused(function, header):
    with pytest.raises(BudgetError, match="is not a valid"):
        resolver_header("net", [Registration("MINE", "AddCustom", function, header)])


@needs_host_compiler
@pytest.mark.parametrize(
    ("registrations", "flags", "is_told"),
    [(THREE, [], True), (THREE, ["-DCMSIS_NN"], False), (THREE[:1], [], False)],
)
def test_a_fall_back_to_the_general_kernels_is_told_and_is_no_error(tmp_path, registrations, flags, is_told):
    (tmp_path / "net.cc").write_text(resolver_header("net", registrations))
    done = run("g++", "-fsyntax-only", "-Wall", "-Werror", f"-I{DOUBLE}", *flags, "net.cc", cwd=tmp_path)
    assert (done.returncode, "net: CMSIS_NN is not defined" in done.stdout) == (0, is_told)
