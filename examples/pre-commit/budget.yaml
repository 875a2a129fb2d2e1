board: stm32f411
models:
  kws: ../kws/kws.tflite
