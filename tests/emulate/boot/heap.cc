// A heap of 8 KiB. Its blocks are aligned to 16, and only the latest can be given back.
#include "board.h"

alignas(16) static uint8_t pool[8192];
static size_t used, latest;

extern "C" APART void* malloc(size_t size) {
  if (size > sizeof pool - used) return nullptr;
  latest = used;
  used += (size + 15) & ~15;
  return pool + latest;
}

extern "C" APART void free(void* block) {
  if (block == pool + latest) used = latest;
}
