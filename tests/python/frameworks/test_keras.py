"""Models of Keras 3, on the backend that KERAS_BACKEND names."""

import keras
import numpy as np
import pytest
from cases import PI, assert_copied_and_right, assert_covers, is_evaluated, l2_error_on_square
from keras import layers, ops

import pinncheck


def predictor(model, split=False):
    def predict(points):
        x = np.float32(points)
        return np.float64(model.predict([x[:, :1], x[:, 1:]] if split else x, batch_size=len(x), verbose=0))

    return predict


@pytest.mark.parametrize("activation", "tanh sigmoid silu gelu softplus elu relu".split())
def test_sequential_models(square, activation):
    keras.utils.set_random_seed(0)
    hidden = [layers.Rescaling(2, -1), layers.Dense(8, activation), layers.Dropout(0.5), layers.BatchNormalization()]
    model = keras.Sequential([keras.Input((2,)), *hidden, layers.Dense(1)])
    assert_copied_and_right(square, model, predictor(model))


def test_two_inputs_and_a_lambda(square):
    keras.utils.set_random_seed(0)
    x, y = keras.Input((1,)), keras.Input((1,))
    hidden = layers.LayerNormalization()(layers.Dense(8, "tanh")(layers.Concatenate()([x, 2 * y])))
    model = keras.Model([x, y], x * (1 - x) * layers.Dense(1)(layers.Lambda(lambda h: ops.sin(h[:, 2:]))(hidden)))
    assert_copied_and_right(square, model, predictor(model, split=True))


def test_a_model_that_its_backend_evaluates(square):
    class Own(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(1)

        def call(self, x):
            return self.dense(ops.erfinv(x / 2))

    model = Own()
    truth = l2_error_on_square(predictor(model))
    result = square.verify(model)
    assert is_evaluated(result) and result["errors"]["u"]["l2"]["value"] == pytest.approx(truth, rel=2e-3)


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="it is written in TensorFlow")
def test_a_function_that_runs_only_compiled(square):
    import tensorflow as tf

    def model(x):
        stream_function = 1.1 * tf.sin(PI * x[:, 0]) * tf.cos(PI * x[:, 1]) / PI
        return -tf.gradients(stream_function, x)[0][:, 1]

    errors = square.verify(pinncheck.tensorflow(model), norms=["l2", "h1_semi"])["errors"]["u"]
    assert_covers(errors["l2"], 0.05)
    assert_covers(errors["h1_semi"], 0.1 * PI / np.sqrt(2))


def test_the_callback_stops_a_fit(square):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((2,)), layers.Rescaling(4, -2), layers.Dense(20, "tanh"), layers.Dense(1)])
    model.compile(keras.optimizers.Adam(0.02), "mse")
    points = square.sample(256, seed=0)
    monitor = pinncheck.Monitor(square, every=20, until=0.3)
    values = np.prod(np.sin(PI * points), axis=1)
    model.fit(points, values, batch_size=32, epochs=200, verbose=0, callbacks=[monitor.keras_callback()])
    last = monitor.history[-1]
    assert monitor.reached and last["step"] == model.optimizer.iterations.numpy() < 1600
    assert last["errors"]["u"]["l2"]["value"] == pytest.approx(l2_error_on_square(predictor(model)), rel=0.01)
