# Every key of budget.yaml.
version: 1
board: sensor
kernels: reference
logging: off
specialise: off
tflm:
  path: third_party/tflm
  table: table.json
  library: lib\libtflm.a
  optimize: size
  static_memory: off
  short_enums: off
  simd: plain
  cmsis_nn_for: size
  compiler: armclang
models:
  wake: wake.tflite
  command: command.tflite
  kws:
    path: modèles/café.tflite
    shrink: true
    section: .qspi
    inputs: [yes.bin]
    arena: {size: 24K, section: .dtcm_bss, source: measured}
    symbols: {model: g_model, arena: tensor_arena}
  vision:
    path: vision.tflite
    arena: {margin: 12.5%}
groups:
  voice:
    models: [wake, command]
    share: [resolver, arena]
    arena: {margin: 512, section: .ccm}
    symbols: {arena: voice_arena}
ops:
  MY_FILTER:
    registration: my_ops::Register_MY_FILTER
    header: my_ops/filter.h
    persistent: [48, 256]
    scratch: 2K
components:
  radio: {archives: libble.a, objects: "drivers/*.o", symbols: ["ble_*", "ll::*"]}
limits:
  total: {flash: 90%, sram: 48 KiB}
  radio: {flash: 0x8000}
  regions: {CCM: 60K}
  stack: 2K
  instructions: 9.5M
growth:
  total: {flash: 2K, sram: 1%}
  regions: {CCM: 0}
measure:
  cxx: my-g++
  sources: [filter.cc]
  include: [include]
  flags: [-DFAST]
  max_instructions: 20M
  results: measurement.json
boards:
  sensor:
    title: The “5 €” sensor
    core: cortex-m33
    clock: 96 MHz
    flash: {origin: 0x08000000, length: 512K}
    sram: 192K
    banks: {CCM: {memory: sram, origin: 0x10000000, length: 64K}}
    kernels: cmsis-nn
  disco:
    base: stm32f746
    logging: on
    tflm: {optimize: default}
    limits: {total: {flash: 1M}, radio: {flash: none}}
    growth: {total: {flash: 4K}}
    measure: {cxx: other-g++}
