board: stm32f411
models:
  kws: ../kws/kws.tflite
limits:
  total: {flash: 64K, sram: 32K}
accept: [kernels-unseen]  # only because this example links no TFLM: leave it out of your own file
