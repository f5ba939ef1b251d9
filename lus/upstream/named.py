"""linalg's named ops, as a table: the loops of each, how it indexes, and what its body does.

In `"nwfzc: nWc, zcf -> nwf"` the loops come first, in MLIR's order, then each operand's axes.
A loop that the output lacks is a reduction. `D`, `H` and `W` slide a window: each is the stride
times `d`, `h` or `w`, plus the dilation times `x`, `y` or `z`. An operand `.` is a scalar.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap

_WINDOW_LOOPS = {"D": "x", "H": "y", "W": "z"}


@dataclass(frozen=True)
class Named:
    """One named op: what its body computes, and how it indexes its operands."""

    body: str
    """A scalar function, or one of the recipes in `dialects/linalg_bodies.py`."""
    inputs: int
    spec: str | None = None
    """None where the op is elementwise, or states its own maps."""
    properties: tuple[str, ...] = ()

    @property
    def window_rank(self) -> int:
        return sum(letter in _WINDOW_LOOPS for letter in self.spec or "")


_CONTRACTIONS = {
    "dot": "k: k, k -> .",
    "matvec": "mk: mk, k -> m",
    "vecmat": "nk: k, kn -> n",
    "batch_matvec": "bmk: bmk, bk -> bm",
    "batch_vecmat": "bnk: bk, bkn -> bn",
    "mmt4d": "mnkpqr: mkpr, nkqr -> mnpq",
    "batch_mmt4d": "bmnkpqr: bmkpr, bnkqr -> bmnpq",
    "conv_1d": "wz: W, z -> w",
    "conv_2d": "hwyz: HW, yz -> hw",
    "conv_3d": "dhwxyz: DHW, xyz -> dhw",
}
_MATMULS = {
    "matmul": "mnk: mk, kn -> mn",
    "batch_matmul": "bmnk: bmk, bkn -> bmn",
    "batch_reduce_matmul": "bmnk: bmk, bkn -> mn",
    "contract": None,
}
_CONVOLUTIONS = {
    "conv_1d_nwc_wcf": "nwfzc: nWc, zcf -> nwf",
    "conv_1d_ncw_fcw": "nfwcz: ncW, fcz -> nfw",
    "conv_2d_nhwc_hwcf": "nhwfyzc: nHWc, yzcf -> nhwf",
    "conv_2d_nhwc_fhwc": "nhwfyzc: nHWc, fyzc -> nhwf",
    "conv_2d_nchw_fchw": "nfhwcyz: ncHW, fcyz -> nfhw",
    "conv_2d_ngchw_fgchw": "ngfhwcyz: ngcHW, fgcyz -> ngfhw",
    "conv_2d_ngchw_gfchw": "ngfhwcyz: ngcHW, gfcyz -> ngfhw",
    "conv_2d_nhwgc_gfhwc": "nhwgfyzc: nHWgc, gfyzc -> nhwgf",
    "conv_3d_ndhwc_dhwcf": "ndhwfxyzc: nDHWc, xyzcf -> ndhwf",
    "conv_3d_ncdhw_fcdhw": "nfdhwcxyz: ncDHW, fcxyz -> nfdhw",
    "depthwise_conv_1d_nwc_wc": "nwcz: nWc, zc -> nwc",
    "depthwise_conv_1d_ncw_cw": "nwcz: ncW, cz -> ncw",
    "depthwise_conv_1d_nwc_wcm": "nwcmz: nWc, zcm -> nwcm",
    "depthwise_conv_2d_nhwc_hwc": "nhwcyz: nHWc, yzc -> nhwc",
    "depthwise_conv_2d_nchw_chw": "nhwcyz: ncHW, cyz -> nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwcmyz: nHWc, yzcm -> nhwcm",
    "depthwise_conv_3d_ndhwc_dhwc": "ndhwxyzc: nDHWc, xyzc -> ndhwc",
    "depthwise_conv_3d_ncdhw_cdhw": "ndhwxyzc: ncDHW, cxyz -> ncdhw",
    "depthwise_conv_3d_ndhwc_dhwcm": "ndhwmxyzc: nDHWc, xyzcm -> ndhwcm",
}
_QUANTIZED_CONVOLUTIONS = (
    *("conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw"),
    *("conv_2d_nhwgc_gfhwc", "conv_3d_ndhwc_dhwcf"),
    *("depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm"),
)
_POOLS = {
    "nwc": ("nwcz: nWc, z -> nwc", "sum max min max_unsigned min_unsigned"),
    "ncw": ("ncwz: ncW, z -> ncw", "sum max"),
    "nhwc": ("nhwcyz: nHWc, yz -> nhwc", "sum max min max_unsigned min_unsigned"),
    "nchw": ("nchwyz: ncHW, yz -> nchw", "sum max"),
    "ndhwc": ("ndhwcxyz: nDHWc, xyz -> ndhwc", "sum max min"),
}
ARITY = {
    **dict.fromkeys(("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal", "round"), 1),
    **dict.fromkeys(("sqrt", "rsqrt", "square", "tanh", "erf"), 1),
    **dict.fromkeys(("add", "sub", "mul", "div", "div_unsigned", "powf"), 2),
    **dict.fromkeys(("max_signed", "min_signed", "max_unsigned", "min_unsigned"), 2),
    "select": 3,
}
"""Of linalg's scalar functions."""
_FUNCTIONS = {"sum": "add", "max": "max_signed", "min": "min_signed"}
"""Where an op's name is not its function's."""


def _with_zero_points(spec: str | None, *properties: str) -> Named:
    return Named("quantized", 4, str(spec).replace(" ->", ", ., . ->"), properties)


def _table() -> dict[str, Named]:
    window = ("strides", "dilations")
    table = {name: Named("contract", 2, spec) for name, spec in _CONTRACTIONS.items()}
    for name, spec in _MATMULS.items():
        table[name] = Named("contract", 2, spec, ("indexing_maps", "cast"))
    for name in ("matmul", "batch_matmul"):
        table[f"quantized_{name}"] = _with_zero_points(_MATMULS[name])
    for name, spec in _CONVOLUTIONS.items():
        table[name] = Named("contract", 2, spec, window)
    for name in _QUANTIZED_CONVOLUTIONS:
        table[f"{name}_q"] = _with_zero_points(_CONVOLUTIONS[name], *window)
    for layout, (spec, kinds) in _POOLS.items():
        for kind in kinds.split():
            body = f"pool {_FUNCTIONS.get(kind, kind)}"
            table[f"pooling_{layout}_{kind}"] = Named(body, 2, spec, window)
    for function, arity in ARITY.items():
        if function not in ("max_unsigned", "min_unsigned"):
            table[function.removesuffix("_signed")] = Named(function, arity)
    table["copy"] = Named("copy", 1, None, ("cast",))
    table["fill"] = Named("copy", 1)
    table["fill_rng_2d"] = Named("random", 3, "mn: ., ., . -> mn")
    table["elementwise"] = Named("kind", 0, None, ("kind", "indexing_maps"))
    return {f"linalg.{name}": named for name, named in table.items()}


NAMED = _table()


@cache
def maps_of(
    spec: str, strides: Sequence[int] = (), dilations: Sequence[int] = ()
) -> tuple[AffineMap, ...]:
    """Makes the indexing map of each operand of a spec. No strides or dilations means ones."""
    loops, operands = spec.split(":")
    sliding = [letter for letter in operands if letter in _WINDOW_LOOPS]
    steps = dict(zip(sliding, strides, strict=False))
    gaps = dict(zip(sliding, dilations, strict=False))

    def axis(letter: str) -> AffineExpr:
        if letter not in _WINDOW_LOOPS:
            return AffineDimExpr(loops.index(letter))
        place = axis(letter.lower())
        tap = axis(_WINDOW_LOOPS[letter])
        return place * steps.get(letter, 1) + tap * gaps.get(letter, 1)

    return tuple(
        AffineMap(len(loops), 0, tuple(map(axis, axes.strip(" ."))))
        for axes in operands.replace("->", ",").split(",")
    )
