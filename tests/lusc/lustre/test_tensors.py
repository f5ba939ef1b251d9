"""Tensors and the built-in functions, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import signal, special

import lusc
from tests.lusc.lustre.sources import BACKENDS, blamed, checked, program, trace

_random = np.random.default_rng(7)
INPUTS = {
    "s": np.float32(0.75),
    "v": _random.uniform(0.1, 0.9, 4).astype("f4"),
    "m": _random.normal(size=(3, 4)).astype("f4"),
    "t": _random.normal(size=(2, 3, 4)).astype("f4"),
    "n": np.int32(2),
    "at": np.int32([2, 0]),
    "p": np.int16([32767, -32768, 20000, -3, 5, -32768]),
    "q": np.int16([1, -32768, -20000, 16384, 2, 1]),
    "u": np.uint8([250, 3, 128]),
}
s, v, m, t, n, at, p, q, u = INPUTS.values()
P, Q = p.astype("i8"), q.astype("i8")


def int16(x):
    return np.clip(x, -32768, 32767).astype("i2")


def updated(x, index, item):
    x = x.copy()
    x[index] = item
    return x


MATH = "sqrt exp log log2 log10 log1p expm1 exp2 cbrt sin cos tan sinh cosh tanh asin acos atan"
CASES = {
    **{f"{name}(v)": getattr(np, name)(v) for name in MATH.split()},
    "m * v + s - 1": m * v + s - 1,
    "t / m[:, 0:1]": t / m[:, 0:1],
    "-m": -m,
    "m < v": m < v,
    "if m > 0.0 then v else s": np.where(m > 0, v, s),
    "if s > 0.0 then v else 0": v,
    "abs(m) + sign(m)": abs(m) + np.sign(m),
    "min(m, v) + max(m, 0, s)": np.minimum(m, v) + np.maximum(m, s),
    "clamp(m, -0.5, s)": np.clip(m, -0.5, s),
    "pow(v, s) + atan2(v, 2)": v**s + np.arctan2(v, np.float32(2)),
    "sigmoid(s) + erf(v)": special.expit(s) + special.erf(v),
    "softmax(m)": special.softmax(m, axis=-1),
    "floor(m) + ceil(m) + round(m) + trunc(m)": np.floor(m)
    + np.ceil(m)
    + np.round(m)
    + np.trunc(m),
    "m[1]": m[1],
    "m[-1, 2]": m[-1, 2],
    "m[n][n + 1]": m[2, 3],
    "m[n, n]": m[2, 2],
    "t[:, n]": t[:, 2],
    "t[1, 1:, ::2]": t[1, 1:, ::2],
    "v[::-1] + v[:1]": v[::-1] + v[:1],
    "m[at]": m[at],
    "m[:, [3, 0, 1]]": m[:, [3, 0, 1]],
    "m[n := v]": updated(m, 2, v),
    "v[1 := 0]": updated(v, 1, 0),
    "[s, 1, v[0]]": np.float32([s, 1, v[0]]),
    "[v, 0]": np.stack([v, 0 * v]),
    "s^3^2": np.full((2, 3), s),
    "concat(v, s, [1, 2])": np.concatenate([v, [s], np.float32([1, 2])]),
    "concat(m, m[:, :1], axis = 1)": np.concatenate([m, m[:, :1]], 1),
    "reshape(t, [4, -1])": t.reshape(4, -1),
    "reshape(m, 2, 6)[1, 2]": m.reshape(2, 6)[1, 2],
    "reshape(v[1:2])": v[1],
    "transpose(m)": m.T,
    "transpose(t, [1, 2, 0])": t.transpose(1, 2, 0),
    "reverse(m) + reverse(m, 1)": m[::-1] + m[:, ::-1],
    "sum(t)": t.sum(),
    "sum(t, 1) + mean(t, axis = -2)": t.sum(1) + t.mean(1),
    "product(v) + max(m) - min(m)": v.prod() + m.max() - m.min(),
    "max(m, axis = 0)": m.max(0),
    "argmax(m)": np.int32(m.argmax()),
    "argmin(m, 1)": m.argmin(1).astype("i4"),
    "any(m > 1.0, 1) xor all(m > -1.0, 1)": (m > 1).any(1) ^ (m > -1).all(1),
    "#(s > 0.0, n > 0, false)": np.False_,
    "size(m) * size(m, 1) + n": np.int32(14),
    "m @ v": m @ v,
    "v @ v": v @ v,
    "[s, v[1]] @ v[:2] + [2, 3] @ [s, s]": s * v[0] + v[1] * v[1] + 5 * s,
    "sum([s, v[1]]) + mean([s, 1, s])": s + v[1] + (2 * s + 1) / 3,
    "t @ transpose(m)": t @ m.T,
    'einsum("bik,jk,k->ij", t, m, v)': np.einsum("bik,jk,k->ij", t, m, v),
    'einsum("ii", m[:, :3])': np.trace(m[:, :3]),
    "conv(reshape(m, -1), v, padding = [3, 0], stride = 2)": np.correlate(
        np.pad(m.ravel(), (3, 0)), v
    )[::2],
    "conv(m, t[:, :, :2])": np.concatenate([signal.correlate(m, k[:, :2], "valid") for k in t]),
    "abs(rfft(m))": abs(np.fft.rfft(m)),
    "rfft(v) * conj(rfft(v)) + 1": np.fft.rfft(v) * np.fft.rfft(v).conj() + 1,
    "re(rfft(v)) - im(rfft(v))": np.fft.rfft(v).real - np.fft.rfft(v).imag,
    "irfft(rfft(v) * complex(s, 0))": v * s,
    "irfft(rfft(v[:3]), 3)": v[:3],
    "real(v)": v.astype("f8"),
    "int(m * 3.0)": (m * 3).astype("i4"),
    "int8(v * 1000.0)": np.minimum(v * 1000, 127).astype("i1"),
    "(p : int8)": p.astype("i1"),
    "f32(u)": u.astype("f4"),
    "(p land 255) lor (lnot q lsl 8)": (p & 255) | (~q << 8),
    "add_sat(p, q)": int16(P + Q),
    "sub_sat(p, q)": int16(P - Q),
    "mul_sat(p, q)": int16(P * Q),
    "mul_round(p, q)": int16((P * Q + 2**14) >> 15),
    "shift_round(p, 1)": int16((P + 1) >> 1),
    "shift_round(p, 0)": p,
    "saturate<<uint8>>(p)": np.clip(p, 0, 255).astype("u1"),
    "saturate<<int8>>(u)": np.minimum(u, 127).astype("i1"),
    "saturate<<int16>>(m * 30000.0)": int16(np.round(m * np.float32(30000))),
    "add_sat(u, 10) - sub_sat(u, 10)": np.uint8([15, 13, 20]),
    "max(u)": np.uint8(250),
    "[v[i] * f32(i) for i in 1 .. 3]": v[1:] * np.float32([1, 2, 3]),
    "[[if i = j then s else 0 for j in 0 .. 2] for i in 0..1]": np.eye(2, 3, dtype="f4") * s,
    "[if i = 0 then 0 else v[i - 1] for i in 0 .. 3]": np.concatenate([np.float32([0]), v[:3]]),
    "v * [if i > 0 then f32(12 div i) else 0.5 for i in 0 .. 3]": v * np.float32([0.5, 12, 6, 4]),
    "fold y = 0 for i in 0 .. 3 do y * s + v[i]": np.polyval(v, s),
}


def type_of(x):
    return x.dtype.name + (str(list(x.shape)) if x.shape else "")


def equations():
    outputs = "; ".join(f"y{k}: {type_of(y)}" for k, y in enumerate(CASES.values()))
    return outputs, "\n".join(f"y{k} = {text};" for k, text in enumerate(CASES))


def compare(found):
    for k, (text, expected) in enumerate(CASES.items()):
        assert np.asarray(found[f"y{k}"]).dtype == expected.dtype, text
        np.testing.assert_allclose(found[f"y{k}"], expected, rtol=2e-5, atol=2e-6, err_msg=text)


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_expression_gives_what_numpy_does(backend):
    inputs = "; ".join(f"{name}: {type_of(x)}" for name, x in INPUTS.items())
    outputs, body = equations()
    loaded = program(f"node main({inputs}) returns ({outputs}) let {body} tel")
    compare(loaded.instantiate(backend=backend).step(INPUTS))


def test_constants_fold_to_the_same():
    constants = "".join(f"const {name}: {type_of(x)};" for name, x in INPUTS.items())
    outputs, body = equations()
    loaded = program(
        f"{constants} node main() returns ({outputs}) let {body} tel", constants=INPUTS
    )
    compare(loaded.instantiate(backend="reference").step({}))


def test_a_choice_of_tensors_by_their_equality_is_refused():
    text = "node main(a, b: int[2]; c: bool) returns (y: int[2]) let y = if {} then a else 0; tel"
    assert blamed(text.format("c and a = b")) == [("type", "a = b")]
    assert not checked(text.format("a = b")).ok
    assert blamed(text.format("a = 1")) == []
    whole = trace(text.format("all(a = b)"), a=[[1, 2]], b=[[1, 3]], c=[True])
    assert whole["y"] == [[0, 0]]


def test_a_switch_compares_whole_tensors():
    text = """
        node main(a: int[2]) returns (y: int)
        let switch a = [1, 2] | true do y = 1 | false do y = 0 end tel
    """
    assert trace(text, a=[[1, 2], [1, 3]])["y"] == [1, 0]


@pytest.mark.parametrize("spec", ["...k,k", "a...,...->...a", "...,...", "ab...,...->b..."])
def test_einsum_takes_further_axes(spec):
    x, y = np.arange(12).reshape(2, 2, 3), np.array([1, 10, 100])
    expected = np.einsum(spec, x, y)
    source = f"""
        node main(x: int[2, 2, 3]; y: int[3]) returns (z: int{list(expected.shape)});
        let z = einsum("{spec}", x, y); tel
    """
    assert trace(source, x=[x], y=[y]) == {"z": [expected.tolist()]}


@pytest.mark.parametrize("backend", BACKENDS)
def test_add_at_adds_up_rows_at_one_place_and_faults_out_of_range(backend):
    source = """
        node main(at: int[3]) returns (y: int[2]); let y = add_at([1, 2], at, [10, 20, 40]); tel
    """
    assert trace(source, backend, at=[[1, 0, 1]]) == {"y": [[21, 52]]}
    for place in (-1, 2):
        with pytest.raises(lusc.Fault):
            trace(source, backend, at=[[0, place, 0]])


@pytest.mark.parametrize("backend", BACKENDS)
def test_einsum_in_a_wider_type_does_not_wrap(backend):
    source = """
        node main(x: int8[2]) returns (square, cube, total: int; each: int[2]);
        let
          square = einsum<<int>>("k,k", x, x);
          cube = einsum<<int>>("k,k,k->", x, x, x);
          total = einsum<<int>>("k->", x);
          each = einsum<<int>>("k,k->k", x, x);
        tel
    """
    assert trace(source, backend, x=[[-128, -100]]) == {
        "square": [128**2 + 100**2],
        "cube": [-(128**3) - 100**3],
        "total": [-228],
        "each": [[128**2, 100**2]],
    }
    assert {code for code, _ in blamed(source.replace("int8", "uint8"))} == {"type"}
