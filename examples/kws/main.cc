// The application: it owns the arena, runs one inference and leaves the result for a debugger.

#include "inference.h"
#include "kws_arena.h"
#include "kws_model.h"

KWS_DEFINE_ARENA;

Result result;

int main() {
  if (Infer != nullptr) {
    result = Infer(kws::kModelData, kws::arena, kws::kArenaSize);
  } else {
    result.status = Status::kNoInferenceCode;
  }
}
