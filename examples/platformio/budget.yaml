board: stm32f411
models:
  kws: ../kws/kws.tflite
limits:
  total: {flash: 64K, sram: 32K}
