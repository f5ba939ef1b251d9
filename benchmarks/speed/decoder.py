"""The sample decoder against ONNX Runtime, and the choice of its best tokens."""

import numpy as np
import onnx

import lusc
from benchmarks.speed.peers import session
from benchmarks.speed.racing import Peer, Row, Setting, race
from samples.decoder.model import Config, decoder_model

KEPT = 128
VOCABULARY, BEST = 50_257, 50

_TOP_K = f"""
<ir_version: 10, opset_import: ["" : 21]>
best (float[1, {VOCABULARY}] x) => (float[1, {BEST}] values, int64[1, {BEST}] places) {{
    k = Constant <value_ints = [{BEST}]> ()
    values, places = TopK(x, k)
}}
"""


def a_token(setting: Setting) -> list[Row]:
    """Both take one token a call until the cache is full, so the peer's is half as long."""
    config = Config()
    model = decoder_model(config)
    imported = lusc.import_model(
        model,
        shapes={"input_ids": (1, 1), "past*": (1, config.kept_heads, KEPT, config.depth)},
        cache={"past_key_values.*": "present.*"},
        cache_mask="attention_mask",
        cache_position="position_ids",
    )
    node = setting.instantiate(imported.load())
    runtime = session(model.SerializeToString())
    pasts = [port.name for port in model.graph.input[3:]]
    tokens = np.random.default_rng(0).integers(config.vocabulary, size=(KEPT, 1, 1))
    masks = [np.ones((1, count + 1), np.int64) for count in range(KEPT)]
    positions = np.arange(KEPT).reshape(KEPT, 1, 1)

    def ours() -> list[np.ndarray]:
        node.reset()
        return [node.step({"input_ids": token})["logits"] for token in tokens]

    def theirs() -> list[np.ndarray]:
        feeds = dict.fromkeys(pasts, np.zeros((1, config.kept_heads, 0, config.depth), "f4"))
        results = []
        for token, mask, position in zip(tokens, masks, positions, strict=True):
            feeds |= {"input_ids": token, "attention_mask": mask, "position_ids": position}
            logits, *presents = runtime.run(None, feeds)
            feeds = dict(zip(pasts, presents, strict=True))
            results.append(logits)
        return results

    peer = Peer("ONNX Runtime, a token a call", theirs, 1.3)
    return race(setting, f"Decoder, {KEPT} positions", KEPT, ours, [peer])


def top_k(setting: Setting) -> list[Row]:
    model = onnx.parser.parse_model(_TOP_K)
    node = setting.instantiate(lusc.import_model(model).load())
    runtime = session(model.SerializeToString())
    noise = np.random.default_rng(0).standard_normal((8, 1, VOCABULARY), np.float32)
    kinds = {
        "random": noise,
        "rising": np.sort(noise),
        "falling": -np.sort(noise),
        "constant": np.ones_like(noise),
    }

    def rows(kind: str, calls: np.ndarray) -> list[Row]:
        peer = Peer("ONNX Runtime", lambda: [runtime.run(None, {"x": x})[0] for x in calls], 1)

        def ours() -> list[np.ndarray]:
            return [node.step({"x": x})["values"] for x in calls]

        return race(setting, f"`TopK`, {BEST} of {VOCABULARY:,}, {kind}", len(calls), ours, [peer])

    return [row for kind, calls in kinds.items() for row in rows(kind, calls)]
