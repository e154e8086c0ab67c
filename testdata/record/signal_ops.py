"""Complex numbers, Fourier transforms and audio features."""

from typing import Any

import numpy as np
import tensorflow as tf
from recorder import Build, Builder, main

R = tf.raw_ops


def pair(b: Builder, *shape: int) -> tf.Tensor:
    return tf.complex(b.batch(*shape), b.batch(*shape))


def parts(*values: tf.Tensor) -> list[tf.Tensor]:
    """wasm cannot return complex numbers."""
    return [tf.stack([tf.math.real(z), tf.math.imag(z)]) for z in values]


def arithmetic(b: Builder) -> Any:
    x, y = pair(b, 2, 2), tf.complex(b.f(2), b.f())
    weights = tf.complex(b.w(2, 2), b.w(2, 2))
    functions = (tf.exp, tf.math.log, tf.sqrt, tf.square, tf.math.reciprocal, tf.sign, tf.math.conj)
    return [
        parts(
            x + y, x - y, x * y, x / y, -x, x * 1j, x @ weights, tf.math.squared_difference(x, y)
        ),
        parts(x**y, (x * 0) ** 2, tf.math.rsqrt(x), tf.einsum("ij,j->i", x, y)),
        parts(*(function(x) for function in functions)),
        parts(tf.reduce_sum(x, 0), tf.reduce_mean(x, 1), tf.cast(b.f(2), tf.complex64) * y),
        [tf.abs(x), tf.math.angle(x), tf.math.angle(x * 0 + 0), tf.equal(x, x[0])],
    ]


def layout(b: Builder) -> Any:
    x = pair(b, 2, 4)
    return parts(
        tf.transpose(x, conjugate=True),
        tf.concat([x[:, 1:], tf.pad(x, [[0, 0], [1, 0]])], 1),
        *tf.split(tf.reshape(x, [-1]), 2),
        tf.gather(x, [3, 0], axis=1),
        tf.where(b.mask(4), x, tf.ones_like(x)),
    )


def complex_interface(b: Builder) -> Any:
    b.note(fails_on=["wasm"])
    z = b.feed(b.uniform([2, 6], -2, 2).view(np.complex64))
    return [z * z, tf.signal.fft(z)]


def complex_broadcast(b: Builder) -> Any:
    b.note(fails_on=["wasm"])
    b.trap("Complex", throws=["cpu", "webgl"])
    return tf.complex(b.f(2, 1), b.f(3))


def fft(b: Builder) -> Any:
    return [parts(op(pair(b, 2, n))) for op in (tf.signal.fft, tf.signal.ifft) for n in (1, 7, 18)]


def rfft(b: Builder) -> Any:
    b.trap("RFFT", throws=["wasm"], wrong=["cpu", "webgl"])
    x = b.batch(2, 1, 20)
    return parts(*(R.RFFT(input=x, fft_length=[n]) for n in (20, 15, 8)), tf.signal.rfft(x, [32]))


def irfft(b: Builder) -> Any:
    b.trap("IRFFT", throws=["wasm"], wrong=["cpu", "webgl"])
    z = pair(b, 2, 10)
    return [R.IRFFT(input=z, fft_length=[n]) for n in (18, 19, 8, 1)]


def irfft_rank_1(b: Builder) -> Any:
    b.trap("IRFFT", wrong=["cpu", "webgl"])
    return tf.signal.irfft(tf.complex(b.f(5), b.f(5)))


def fft_2d(b: Builder) -> Any:
    x, z = b.batch(1, 4, 6), pair(b, 1, 3, 4)
    return [
        parts(tf.signal.fft2d(z), tf.signal.ifft2d(z), R.RFFT2D(input=x, fft_length=[3, 6])),
        R.IRFFT2D(input=z, fft_length=[3, 6]),
    ]


def open_length(b: Builder) -> Any:
    b.note(fails_on=["wasm"])
    spectrum = tf.signal.rfft(b.feed(b.uniform([2, 6], -2, 2), [2, None]))
    return [parts(spectrum), tf.signal.irfft(spectrum)]


def stft_round_trip(b: Builder) -> Any:
    frames = tf.signal.stft(b.feed(b.uniform([1, 40], -1, 1), [None, None]), 12, 6)
    masked = tf.cast(tf.abs(frames) * b.w(9), tf.complex64)
    turned = masked * tf.exp(1j * tf.cast(tf.math.angle(frames), tf.complex64))
    return tf.signal.inverse_stft(turned, 12, 6)


def spectrogram(b: Builder) -> Any:
    audio = b.batch(30, 2)
    return [
        R.AudioSpectrogram(input=audio, window_size=12, stride=7),
        R.AudioSpectrogram(input=audio, window_size=8, stride=11, magnitude_squared=True),
        R.AudioSpectrogram(input=b.f(5, 1), window_size=32, stride=4),
    ]


def mfcc(b: Builder) -> Any:
    powers = b.f(1, 2, 65, lo=0.01, hi=9)
    few = {"filterbank_channel_count": 8, "dct_coefficient_count": 5}
    return [
        R.Mfcc(spectrogram=powers, sample_rate=16000),
        R.Mfcc(
            spectrogram=powers, sample_rate=b.feed(np.int32(8000)), lower_frequency_limit=300, **few
        ),
    ]


BUILDS: list[Build] = [
    arithmetic, layout, complex_interface, complex_broadcast, fft, rfft, irfft, irfft_rank_1,
    fft_2d, open_length, stft_round_trip, spectrogram, mfcc,
]  # fmt: skip

if __name__ == "__main__":
    main("signal", {build.__name__.replace("_", "-"): build for build in BUILDS})
