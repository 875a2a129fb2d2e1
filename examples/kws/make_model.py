"""Make kws.tflite: a DS-CNN keyword spotter, converted to int8 by TensorFlow.

The weights are random and UNTRAINED. The model has a real keyword spotter's ops, size and memory needs,
and recognises nothing. The build does not need this script; to run it:

    pip install tensorflow-cpu && python examples/kws/make_model.py
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

FRAMES, COEFFICIENTS = 49, 10  # one second of audio, as MFCCs
CLASSES = 12  # ten words, silence and unknown
CHANNELS = 64
BLOCKS = 4
SEED = 1

keras = tf.keras


def network() -> keras.Model:
    """One strided convolution, then depthwise-separable blocks, a pool and a classifier."""
    layers = keras.layers
    convolutions = [layers.Conv2D(CHANNELS, (10, 4), strides=2, padding="same")]
    for _ in range(BLOCKS):
        convolutions += [layers.DepthwiseConv2D(3, padding="same"), layers.Conv2D(CHANNELS, 1)]
    x = features = keras.Input((FRAMES, COEFFICIENTS, 1), batch_size=1)
    for convolution in convolutions:
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.0)(convolution(x)))
    x = layers.Reshape((CHANNELS,))(layers.AveragePooling2D(x.shape[1:3])(x))
    scores = layers.Dense(CLASSES, activation="softmax", bias_initializer="random_normal")(x)
    return keras.Model(features, scores)


def samples() -> Iterator[list[np.ndarray]]:
    """Noise in place of speech, from which the converter takes the range of each tensor."""
    random = np.random.default_rng(SEED)
    for _ in range(64):
        yield [random.normal(size=(1, FRAMES, COEFFICIENTS, 1)).astype(np.float32)]


def main() -> None:
    keras.utils.set_random_seed(SEED)
    model = network()
    # One pass sets the normalisation's statistics. Without them the signal fades away, layer by layer.
    model(next(samples())[0], training=True)
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = samples
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    Path(__file__).with_name("kws.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    main()
