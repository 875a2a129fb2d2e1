# The keys that the first release did not have.
version: 1
board: sensor
kernels: cmsis-nn
specialise: shapes
run: true
strict: true
accept: [arena-guessed, not-run]
warn:
  total: {flash: 120K}
  regions: {CCM: 50K}
models:
  wake: {path: wake.tflite, shrink: {overlap: false}, stack: wake_stack}
  command: command.cc
  kws:
    path: kws.tflite
    linked: false
    reserve_ops: [MUL, ADD]
    arena:
      split: true
      variables: separate
      persistent: {section: .psram_bss, size: 8K}
      non_persistent: {section: .dtcm_bss, region: CCM}
    symbols: {persistent: slow, non_persistent: fast}
groups:
  voice: {models: [wake, command], loaded: one-at-a-time, arena: {size: 48K, region: RAM}}
ops:
  FULLY_CONNECTED: {accept: [per-channel]}
limits:
  total: {flash: 128K}
  tflm: {flash: 60K}
  CONV_2D: {flash: 9K}
  non_persistent: {sram: 20K}
  regions: {CCM: 60K}
boards:
  sensor: {base: stm32f407, limits: {stack: 2K}, growth: {total: {flash: 1%}}}
  box: {base: esp32s3, kernels: esp-nn, tflm: {esp_nn: 1.1.2}, run: false, strict: false, accept: [], warn: 90%, limits: {regions: {CCM: none}}}
