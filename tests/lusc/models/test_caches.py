"""`--cache`, against ONNX Runtime with a cache that really grows."""

import pickle
import re
import shlex

import numpy as np
import onnx
import pytest
from scipy.special import softmax

import lusc
from samples.decoder.model import Config, decoder_model, graph_text
from tests import cli
from tests.lusc.importers.onnx.harness import session_of

CONFIG = Config(vocabulary=40, width=32, layers=1, heads=4, kept_heads=2, hidden=16)
TEXT = graph_text(CONFIG)
HUGGING_FACE = {
    "cache": {"past_key_values.*": "present.*"},
    "cache_mask": "attention_mask",
    "cache_position": "position_ids",
}
TOKENS = np.random.default_rng(0).integers(40, size=60)


def changed(*pairs):
    text = TEXT
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return decoder_model(CONFIG, text)


def imported(model, kept=8, new=1, **options):
    shapes = {"input_ids": (1, new), "past*": (1, 2, kept, 8)}
    return lusc.import_model(model, shapes=shapes, **HUGGING_FACE | options)


def grown(model, steps, kept):
    session = session_of(model)
    names = [port.name for port in model.graph.input[3:]]
    pasts = [np.zeros((1, 2, 0, 8), "f4")] * len(names)
    results = []
    for number, tokens in enumerate(steps):
        new = tokens.shape[1]
        feeds = {
            "input_ids": tokens,
            "attention_mask": np.ones((1, pasts[0].shape[2] + new), "i8"),
            "position_ids": number * new + np.arange(new)[None],
        }
        logits, *presents = session.run(None, feeds | dict(zip(names, pasts, strict=True)))
        pasts = [present[:, :, -kept:].copy() for present in presents]
        results.append(logits)
    return results


SCALED_KEYS = (
    "MatMul(q0_turned, turned0)",
    "MatMul(q0_turned, scaled)\nscaled = Div(turned0, scale)",
)


@pytest.mark.parametrize(
    ("kept", "new", "backend"),
    [(8, 1, "native"), (14, 3, "native"), (1, 1, "reference"), (2, 4, "reference")],
)
def test_it_equals_a_growing_cache_and_then_keeps_the_latest(kept, new, backend):
    model = changed(SCALED_KEYS)
    steps = TOKENS.reshape(-1, 1, new)
    node = imported(model, kept, new).instantiate(backend=backend)
    expected = grown(model, steps, kept)
    for _ in range(2):
        ours = node.run({"input_ids": steps})["logits"].values
        np.testing.assert_allclose(ours, expected, 0, 2e-5)
        node.reset()


def test_a_snapshot_and_a_pickle_hold_the_cache():
    steps = TOKENS[:20].reshape(-1, 1, 1)
    program = imported(changed()).load()
    first = program.instantiate(backend="native")
    first.run({"input_ids": steps[:5]})
    other = program.instantiate(backend="reference")
    other.restore(first.snapshot())
    for node in (other, pickle.loads(pickle.dumps(first))):
        ours = node.run({"input_ids": steps[5:]})["logits"].values
        np.testing.assert_allclose(ours, grown(changed(), steps, 8)[5:], 0, 2e-5)


def test_a_tick_needs_no_room_for_a_copy_of_the_cache():
    kept = 2000
    code = imported(changed(SCALED_KEYS), kept).load().compile(blocks=False)
    one_tensor = 2 * kept * 8 * 4
    assert code.scratch_bytes < 0.6 * one_tensor  # The scores of four heads take a quarter.
    assert code.state_bytes < 4.1 * one_tensor
    assert (
        "memmove" not in code.source.partition("lus_size_is_as_stated")[2].rpartition("#endif")[2]
    )


@pytest.mark.parametrize(
    "change",
    [
        ("Cast <to = 1> (position_ids)", "Cast <to = 1> (row)\nrow = Unsqueeze(query_row, front)"),
        ("And(is_earlier, is_given)", "Identity(is_earlier)"),
        ("Where(is_seen, open, closed)", "Cast <to = 1> (attention_mask)"),
        ('("past_key_values.0.value", v0)', '(v0, "past_key_values.0.value")'),
    ],
    ids=["positions from the past's length", "mask ignored", "mask added", "newest first"],
)
def test_a_model_that_empty_positions_would_mislead_is_refused(change):
    front = ("    x0 =", "front = Constant <value_ints = [0]> ()\nx0 =")
    with pytest.raises(lusc.Error, match="wrong until its cache is full"):
        imported(changed(change, front))


def test_a_model_of_one_length_must_use_its_mask_too():
    fixed = (", past, ", ", 8, ")
    imported(changed(fixed))
    with pytest.raises(lusc.Error, match="wrong until its cache is full"):
        imported(changed(fixed, ("And(is_earlier, is_given)", "Identity(is_earlier)")))


ATTENTION = """
<ir_version: 10, opset_import: ["" : 21]>
attend (float[1, 4] x, float[1, N] mask, float[2, P, 4] past) => (float[1, 4] y, float[2, Q, 4] now) {{
    zero = Constant <value_ints = [0]> ()
    one = Constant <value_float = 1.0> ()
    half = Constant <value_float = 0.5> ()
    far = Constant <value_float = 1e4> ()
    k = Unsqueeze(x, zero)
    v = Sin(k)
    {}
    hidden = Sub(mask, one)
    bias = Mul(hidden, far)
    products = Einsum <equation = "bd,bpd->bp"> (x, keys)
    scores = Add(products, bias)
    shares = Softmax(scores)
    y = Einsum <equation = "bp,bpd->bd"> (shares, values)
}}
"""
STACKED = """old_keys, old_values = Split <num_outputs = 2> (past)
    keys = Concat <axis = 1> (old_keys, k)
    values = Concat <axis = 1> (old_values, v)
"""
BOTH = "both = Concat <axis = 0> (k, v)\nnow = Concat <axis = 1> (past, both)\n"


@pytest.mark.parametrize(
    ("middle", "is_copied"),
    [
        (STACKED + "now = Concat <axis = 0> (keys, values)", False),
        (STACKED + BOTH, False),
        (STACKED + "now = Concat <axis = 0> (values, keys)", True),
        (STACKED + "both = Concat <axis = 0> (keys, values)\nnow = Mul(both, half)", True),
    ],
    ids=["stacked", "past read by itself", "swapped", "fading"],
)
def test_other_ways_to_make_the_present(middle, is_copied):
    model = onnx.parser.parse_model(ATTENTION.format(middle))
    options = {"cache": {"past": "now"}, "cache_mask": "mask"}
    node = lusc.import_model(model, shapes={"past": (2, 6, 4)}, **options)
    assert any("copies" in warning.message for warning in node.warnings()) == is_copied
    instance = node.instantiate(backend="reference")
    session = session_of(model)
    past = np.zeros((2, 0, 4), "f4")
    for x in np.random.default_rng(0).standard_normal((10, 1, 4), "f4"):
        mask = np.ones((1, past.shape[1] + 1), "f4")
        y, now = session.run(None, {"x": x, "mask": mask, "past": past})
        past = now[:, -6:].copy()
        np.testing.assert_allclose(instance.step({"x": x})["y"], y, 0, 1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cache_mask": None}, "--cache-mask attention_mask"),
        ({"cache": {"past*": "present.0.key"}}, "same number of `\\*`"),
        ({"cache": {"past_key_values.*": "now.*"}}, "no output `now.0.key`"),
        ({"cache": {"memory.*": "present.*"}}, "no input `memory"),
        ({"cache": {"past_key_values.0.key": "logits"}}, "grows along one axis"),
        ({"fixed": {"attention_mask": 1}}, "both fixed and part of a cache"),
        ({"cache_mask": "position_ids"}, "attention_mask"),
    ],
)
def test_wrong_options_are_named(options, message):
    options = HUGGING_FACE | options
    shapes = {"input_ids": (1, 1), "past*": (1, 2, 8, 8)}
    with pytest.raises(lusc.Error) as caught:
        lusc.import_model(changed(), shapes=shapes, **options)
    [found] = caught.value.diagnostics
    assert re.search(message, f"{found.message} {found.help}")


def test_the_command_suggests_the_options_and_verifies_the_node(tmp_path):
    model, node = tmp_path / "model.onnx", tmp_path / "node.mlir"
    onnx.save(changed(), model)
    command = ["import", model, "-o", node, "--shape", "input_ids=1x1", "--shape", "past*=1x2x8x8"]
    as_state = "--shape", "attention_mask=1x9", "--state", "past_key_values.0.key=present.0.key"
    options = "--cache 'past_key_values*=present*' --cache-mask attention_mask"
    options += " --cache-position position_ids"
    assert options in cli.lusc(*command, *as_state, status=1).err
    cli.lusc(*command, *shlex.split(options), status=0)
    np.save(tmp_path / "tokens.npy", TOKENS.reshape(-1, 1, 1))
    verify = ["verify", node, "--against", model, "--input", f"input_ids={tmp_path}/tokens.npy"]
    cli.lusc(*verify, status=0)
    onnx.save(changed(("Mul(products0, scale)", "Identity(products0)")), model)
    cli.lusc(*verify, status=1)


def test_the_attention_op_in_16_bits_keeps_its_cache_in_place():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["" : 23]>
        attend (float16[1, 1, 8] x, bool[1, N] mask, float16[1, 2, P, 4] past_k,
                float16[1, 2, P, 4] past_v) => (float16[1, 1, 8] y, now_k, now_v) {
            y, now_k, now_v = Attention <q_num_heads = 2, kv_num_heads = 2> (
                x, x, x, mask, past_k, past_v)
        }""")
    options = {"cache": {"past_*": "now_*"}, "cache_mask": "mask"}
    node = lusc.import_model(model, shapes={"past_*": (1, 2, 6, 4)}, **options)
    assert not node.warnings()
    steps = np.random.default_rng(0).standard_normal((9, 1, 1, 8)).astype("f2")
    ours = node.instantiate(backend="reference").run({"x": steps})["y"].values
    heads = steps.reshape(9, 2, 4).astype(float)
    for count, result in enumerate(ours):
        seen = heads[max(count - 6, 0) : count + 1]
        shares = softmax(np.einsum("hd,phd->ph", heads[count], seen) / 2, 0)
        np.testing.assert_allclose(result.flat, np.einsum("ph,phd->hd", shares, seen).flat, 0, 2e-3)
