"""Writes the files of this folder, with Keras 3, Flax and PyTorch 2. Each .txt holds points and predictions."""

import os

os.environ["KERAS_BACKEND"] = "torch"

import flax
import jax
import keras
import numpy as np
import optax
import torch
from flax.training.train_state import TrainState
from keras import layers, ops

random = np.random.default_rng(0)
points = random.random((5, 2))


def record(name: str, outputs: list) -> None:
    np.savetxt(f"{name}.txt", np.hstack([points, *outputs]), fmt="%.9g")


def randomised(model: keras.Model) -> keras.Model:
    for weight in model.weights:
        weight.assign(random.random(weight.shape) - (0 if "variance" in weight.path else 0.4))
    return model


# Every kind of layer that is read, one that is called twice, and nested models.
x = keras.Input((2,))
hidden = layers.Dense(3, "gelu")(layers.Rescaling([2.0, 3.0], -1)(x))
twice = layers.Dense(3, "swish", use_bias=False)
block = [layers.LayerNormalization(), layers.Dense(3, "selu"), layers.LeakyReLU(0.2), layers.BatchNormalization()]
gate = keras.Sequential([*block, layers.Dropout(0.5), layers.PReLU()])(layers.Add()([hidden, twice(twice(hidden))]))
adapted = layers.Normalization()
adapted.adapt(points)
inner = keras.Input((2,))
head = keras.Model(inner, layers.Dense(2, "softmax")(layers.ReLU(1.0, 0.1, 0.05)(inner)))
features = head(layers.Normalization(mean=[0.5, 0.2], variance=[2.0, 0.1])(x))
features = ops.concatenate([ops.sin(2 * adapted(x)), features], axis=-1)
joined = layers.Concatenate()([layers.Multiply()([gate, hidden]), features])
first = layers.Dense(1)(layers.Activation("softplus")(joined)) * x[:, 0:1] + 1 - x[..., 1:] ** 2 / 3
model = randomised(keras.Model(x, [first, layers.Dense(1, "mish")(hidden)]))
adapted.adapt(points)
model.save("graph.keras")
record("graph", model.predict(points, verbose=0))

# Eleven square layers, with the state of an optimiser: a wrong order or a missed transpose would still run.
square = [layers.Dense(2, "tanh", kernel_initializer=keras.initializers.Orthogonal(1.3, k)) for k in range(11)]
model = keras.Sequential([keras.Input((2,)), *square, layers.Dense(1)])
model.compile("adam", "mse")
model.fit(points, points[:, 0], verbose=0)
model.save("deep.keras")
model.save_weights("deep.weights.h5")
record("deep", [model.predict(points, verbose=0)])

model = keras.Sequential([keras.Input((2,)), layers.Lambda(ops.square), layers.Dense(1)])
model.save("lambda.keras")
model.save_weights("lambda.weights.h5")


class Perceptron(flax.linen.Module):
    @flax.linen.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        starts = {"kernel_init": jax.nn.initializers.orthogonal(1.3), "bias_init": jax.nn.initializers.normal(0.1)}
        for _ in range(11):
            x = jax.numpy.tanh(flax.linen.Dense(2, **starts)(x))
        return flax.linen.Dense(1)(x)


variables = Perceptron().init(jax.random.key(0), points)
with open("state.msgpack", "wb") as file:
    file.write(flax.serialization.to_bytes(TrainState.create(apply_fn=None, params=variables, tx=optax.adam(1e-3))))
record("state", [Perceptron().apply(variables, points)])

layer = torch.nn.Linear(2, 1)
model = {"state": {**layer.state_dict(), "slopes": [1.0, 2.0]}, "omega": 30.0}
adam = torch.optim.Adam(layer.parameters()).state_dict()
torch.save({"epoch": 3, "adam": adam, "input_lb": torch.zeros(2), "bounds": np.ones(2), "model": model}, "beside.pt")
