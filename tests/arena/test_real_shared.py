"""Two models on one allocator of a real TFLM, through the generated headers."""

import os
from pathlib import Path

import pytest

from budget import api
from budget.config import Overrides, load_config
from tests.arena.real import library_target, link, needs_qemu, run
from tests.support import corpus_model, needs_corpus, needs_tflm

PROGRAM = r"""
#include "semihosted.h"
#include "a_model.h"
#include "b_model.h"
#include "shared_arena.h"
#include "shared_resolver.h"
#include "tensorflow/lite/micro/micro_interpreter.h"

static shared::OpResolver resolver;
alignas(16) static uint8_t memory[1 << 20];

static tflite::MicroInterpreter* Start(const void* model, int variables, tflite::MicroAllocator* allocator) {
  auto* resources = variables ? tflite::MicroResourceVariables::Create(allocator, variables) : nullptr;
  auto* interpreter = new tflite::MicroInterpreter(tflite::GetModel(model), resolver, allocator, resources);
  return interpreter->AllocateTensors() == kTfLiteOk ? interpreter : nullptr;
}

static void Try(const char* label, size_t size) {
  auto* allocator = tflite::MicroAllocator::Create(memory, size);
  auto* first = Start(a::kModelData, a::kResourceVariableCount, allocator);
  auto* second = first ? Start(b::kModelData, b::kResourceVariableCount, allocator) : nullptr;
  if (!second) return;
  printf("%s_used %u\n", label, second->arena_used_bytes());
  for (auto* interpreter : {first, second, first}) {
    memset(interpreter->input(0)->data.data, 7, interpreter->input(0)->bytes);
    if (interpreter->Invoke() != kTfLiteOk) return;
    const TfLiteTensor* output = interpreter->output(0);
    for (size_t at = 0; at < output->bytes; ++at) printf("%s %u\n", label, output->data.uint8[at]);
  }
  fflush(stdout);
}

static void Main() {
  shared::RegisterOps(resolver);
  Try("roomy", sizeof memory);
  Try("exact", shared::kArenaMinimum);
  Try("short", shared::kArenaMinimum - 16);
}
"""


@needs_tflm
@needs_qemu
@needs_corpus
@pytest.mark.parametrize(
    ("names", "phase"),
    [
        (("mww_v2_okay_nabu", "mlperf_kws_int8"), "steady"),
        (("mww_v2_vad", "mlon_rnnoise_int8"), "planning"),
        (("tflm_hello_world_int8", "mww_v2_vad"), "planning"),
    ],
)
def test_they_run_in_exactly_the_minimum_and_not_below(tmp_path, names, phase):
    target = library_target()
    overrides = Overrides(
        models=tuple(map(corpus_model, names)),
        names=("a", "b"),
        share=("resolver", "arena"),
        tflm=Path(os.environ["TFLM"]),
        kernels=target.kernels,
        simd=target.simd,
        cmsis_nn_for=target.cmsis_nn_for,
        short_enums=target.short_enums,
        static_memory=target.static_memory,
    )
    arena = api.generate(load_config(None, overrides), tmp_path).models[0].arena
    (tmp_path / "main.cc").write_text(PROGRAM)
    link(tmp_path, target, "main.cc", "a_model.cc", "b_model.cc")
    printed, log = run(tmp_path)
    assert (arena.phase, printed["exact_used"]) == (phase, [arena.used]), log
    assert printed["exact"] == printed["roomy"] != []
    assert not printed["short_used"]
