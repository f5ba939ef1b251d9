from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from xdsl.dialects.builtin import bf16, f16, f32, f64, i1, i8, i64

from lus.base.types import c64, tensor
from lusc.support.ports import Port
from lusc.support.values import Misfit, fit_one, quick_fit

WAYS = [lambda value, port: quick_fit(port)(value), fit_one]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("type", "value", "expected"),
    [
        (i1, 1, True),
        (i1, np.False_, False),
        (i8, -128, -128),
        (i8, 127.0, 127),
        (i8, np.int64(5), 5),
        (i64, 2**63 - 1, 2**63 - 1),
        (i64, np.uint64(2**63 - 1), 2**63 - 1),
        (i64, np.float16(3), 3),
        (f16, 65519.9, 65504),
        (bf16, 1.001, 1),
        (f32, 0.1, 13421773 / 2**27),
        (f32, -np.inf, -np.inf),
        (f32, 2**70, 2**70),
        (f32, ml_dtypes.bfloat16(1.5), 1.5),
        (f64, Fraction(1, 4), 0.25),
        (c64, 2, 2),
        (tensor([2], i8), [1, 2.0], [1, 2]),
        (tensor([2], f32), np.array([1, 2], ">f4"), [1, 2]),
    ],
)
def test_what_fits(way, type, value, expected):
    port = Port("x", type)
    result = np.asarray(way(value, port))
    assert result.dtype == port.dtype and result.tolist() == expected


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("type", "value"),
    [
        (i1, 2),
        (i1, 0.5),
        (i1, "false"),
        (i8, 128),
        (i8, np.uint8(200)),
        (i8, np.int64(-129)),
        (i8, 0.5),
        (i8, np.nan),
        (i64, 2**63),
        (i64, 2.0**63),
        (i64, -(2**63) - 1),
        (f16, 65520.0),
        (bf16, 3.4e38),
        (f32, 3.5e38),
        (f32, 1j),
        (f32, [1.0]),
        (f32, {}),
        (f64, 10**400),
        (c64, 1e39j),
        (tensor([2], f32), 1.0),
        (tensor([2], f32), [1.0, None]),
        (tensor([2], f32), [1.0, [2.0]]),
        (tensor([2], f32), np.zeros((1, 2), np.float32)),
        (tensor([2], f32), np.ma.array([1, 2], mask=[0, 1])),
    ],
    ids=lambda item: str(item)[:20],
)
def test_what_does_not(way, type, value):
    with pytest.raises(Misfit):
        way(value, Port("x", type))
