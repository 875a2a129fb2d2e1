models: {kws: café.tflite}
