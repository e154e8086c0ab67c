"""Writes a SavedModel of 5 GB into the folder that is given, for measuring memory."""

import sys

import tensorflow as tf

LAYERS, WIDTH = 20, 8192

root = tf.Module()
root.kernels = [
    tf.Variable(tf.random.stateless_uniform([WIDTH, WIDTH], [k, 0], -0.02, 0.02))
    for k in range(LAYERS)
]
root.scale = tf.Variable(tf.random.stateless_uniform([WIDTH], [0, 1], 0.5, 1.5))


@tf.function(input_signature=[tf.TensorSpec([None, WIDTH], name="x")])
def serve(x: tf.Tensor) -> tf.Tensor:
    for kernel in root.kernels:
        x = tf.nn.relu(x @ kernel * root.scale)
    return x


tf.saved_model.save(root, sys.argv[1], serve)
