"""Split arenas, and models that replace each other, on a real TFLM and through the generated headers."""

import json
import os
from pathlib import Path

import pytest

from budget import api
from budget.config import Overrides, load_config
from tests.arena.real import library_target, link, needs_qemu, run
from tests.support import corpus_model, needs_corpus, needs_tflm

pytestmark = [needs_tflm, needs_qemu, needs_corpus]

MODELS = """
    mlperf_kws_int8 mlperf_ad_int8 mlperf_ic_int8 mlperf_vww_int8 mww_v2_okay_nabu mww_v2_vad
    tflm_hello_world_int8 tflm_hello_world_float tflm_micro_speech_quantized tflm_person_detect
    tflm_keyword_scrambled mlon_rnnoise_int8 gen_while_fc mlon_multiple_scratch_buffers
"""
PROGRAM = r"""
#include "semihosted.h"
#include "a_model.h"
#include "a_startup.h"
#include "b_model.h"
#include "b_startup.h"

alignas(16) static uint8_t first[1 << 20], second[1 << 20];

static void Try(tflite::MicroInterpreter* interpreter) {
  if (interpreter->AllocateTensors() != kTfLiteOk) return;
  for (size_t at = 0; at < interpreter->inputs_size(); ++at) {
    memset(interpreter->input(at)->data.data, 7, interpreter->input(at)->bytes);
  }
  if (interpreter->Invoke() != kTfLiteOk) return;
  const TfLiteTensor* output = interpreter->output(0);
  printf("bytes %u\nbytes %u\n", interpreter->input(0)->bytes, output->bytes);
  for (size_t at = 0; at < output->bytes; ++at) printf("output %u\n", output->data.uint8[at]);
  fflush(stdout);
}

static void Main() {
  size_t size = 0, other = 0;
  fscanf(fopen("job.txt", "r"), "%u %u", &size, &other);
  Try(a::CreateInterpreter(a::kModelData, ARRAYS));
  Try(b::CreateInterpreter(b::kModelData, ARRAYS));
}
"""


@pytest.mark.parametrize(("is_split", "planner"), [(False, "TFLM's"), (False, "stored"), (True, "TFLM's")])
@pytest.mark.parametrize("index", range(len(MODELS.split())), ids=MODELS.split())
def test_they_run_in_exactly_the_minimum_and_not_below(tmp_path, index, planner, is_split):
    # A whole arena is tried with the next model, and a split one with its model alone.
    names, target = MODELS.split(), library_target()
    paths = corpus_model(names[index]), corpus_model(names[index - (not is_split)])
    later = {"reserve_ops": "RESHAPE"} if planner == "TFLM's" else {}
    settings = {
        "models": {name: {"path": str(path), **later} for name, path in zip("ab", paths, strict=True)},
        "groups": {"both": {"loaded": "one-at-a-time", "arena": {"split": is_split}}},
    }
    (tmp_path / "budget.yaml").write_text(json.dumps(settings))
    facts = ("kernels", "simd", "cmsis_nn_for", "short_enums", "static_memory")
    overrides = Overrides(tflm=Path(os.environ["TFLM"]), **{key: getattr(target, key) for key in facts})
    config = load_config(tmp_path / "budget.yaml", overrides)
    models = api.generate(config, tmp_path, kinds=("resolver", "arena", "model", "startup")).models
    arena = models[0].arena
    least = [arena.persistent.minimum, arena.non_persistent.minimum] if is_split else [arena.minimum]
    arrays = "first, size, second, other" if is_split else "first, size"
    (tmp_path / "main.cc").write_text(PROGRAM.replace("ARRAYS", arrays))
    link(tmp_path, target, "main.cc", "a_model.cc", "b_model.cc")

    def printed(sizes):
        (tmp_path / "job.txt").write_text(" ".join(map(str, sizes)))
        return run(tmp_path)[0]

    roomy = printed([1 << 20] * 2)
    assert roomy["bytes"] == [
        size for model in models for size in (model.inputs[0].bytes, model.outputs[0].bytes)
    ]
    assert printed(least) == roomy
    # The stored plan needs no planner's tables, so less may do.
    for short in range(len(least)) if planner == "TFLM's" else ():
        assert printed([size - 16 * (at == short) for at, size in enumerate(least)]) != roomy
