# yaml-language-server: $schema=budget/config/budget.schema.json
version: 1
board: stm32f411            # BOARD= and --board override it
kernels: cmsis-nn
logging: off                # TFLM built with TF_LITE_STRIP_ERROR_STRINGS and NDEBUG
models:
  kws:
    path: examples/kws/kws.tflite
    arena: {margin: 10%}
limits:                     # bytes, KiB, or % of the board
  total:       {flash: 128 KiB, sram: 48 KiB}
  interpreter: {flash: 15 KiB, sram: 2 KiB}
  kernels:     {flash: 44 KiB}
  allocator:   {flash: 10 KiB}
  arena:       {sram: 32 KiB}
boards:
  nrf52840: {limits: {total: {flash: 40%}}}
