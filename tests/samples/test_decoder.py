"""The sample decoder, by the commands of the index, against NumPy with no cache."""

import csv
import re
import runpy
import shlex
import shutil

import numpy as np
from scipy.special import expit, softmax

from samples.decoder.model import Config, weights
from tests.cli import lusc
from tests.samples.running import SAMPLES

CONFIG = Config()
WEIGHTS = weights(CONFIG)


def normalized(x):
    return x / np.sqrt(np.mean(x**2, -1, keepdims=True) + 1e-6)


def rotated(x):
    """Turns each pair of features, as a complex number, by its position's angle."""
    first, second = np.split(x, 2, -1)
    rates = 10_000 ** (-2 * np.arange(first.shape[-1]) / CONFIG.depth)
    turned = (first + 1j * second) * np.exp(1j * np.arange(len(x))[:, None, None] * rates)
    return np.concatenate([turned.real, turned.imag], -1)


def next_token(text):
    x = WEIGHTS["embedding"][text].astype(float)
    for n in range(CONFIG.layers):
        q, k, v = (
            (normalized(x) @ WEIGHTS[f"{kind}{n}_weights"]).reshape(len(x), -1, CONFIG.depth)
            for kind in "qkv"
        )
        k, v = (np.repeat(each, CONFIG.heads // CONFIG.kept_heads, 1) for each in (rotated(k), v))
        scores = np.einsum("qhd,khd->hqk", rotated(q), k) / np.sqrt(CONFIG.depth)
        shares = softmax(np.where(np.tri(len(x)), scores, -np.inf), -1)
        x += np.einsum("hqk,khd->qhd", shares, v).reshape(x.shape) @ WEIGHTS[f"out{n}_weights"]
        up = normalized(x) @ WEIGHTS[f"up{n}_weights"]
        x += up * expit(up) @ WEIGHTS[f"down{n}_weights"]
    return int(np.argmax(WEIGHTS["embedding"] @ normalized(x[-1])))


def test_the_writer_continues_each_prompt_as_the_whole_model_does(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "decoder", tmp_path / "samples/decoder")
    monkeypatch.chdir(tmp_path)
    index = (SAMPLES / "README.md").read_text().replace("\\\n", "")
    first, importing, running = map(shlex.split, re.findall(r"(?m)^\w+ .* decoder\.\w+.*", index))
    monkeypatch.setattr("sys.argv", first[1:])
    runpy.run_path(first[1], run_name="__main__")
    lusc(*importing[1:], status=0)
    lusc(*running[1:], "--output", "next=next.npy", status=0)

    text, expected = [], []
    for row in csv.DictReader((SAMPLES / "decoder/prompt.csv").read_text().splitlines()):
        text = [] if row["restart"] == "true" else text
        text.append(int(row["prompt"]) if int(row["prompt"]) >= 0 else expected[-1])
        expected.append(next_token(text))
    assert len(set(expected)) > 4
    assert np.load("next.npy").tolist() == expected
