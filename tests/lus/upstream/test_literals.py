"""Numbers and strings keep their bits, and what does not fit is refused."""

import ml_dtypes
import numpy as np
import pytest
from xdsl.dialects.builtin import StringAttr, bf16, f16, f32, f64, i1, i8, i64
from xdsl.utils.exceptions import ParseError

from lus.arrays import dtype_of, element_type, to_array, to_attr
from lus.base.types import ELEMENT_BYTES, c64, index, tensor
from tests.lus.upstream.texts import attribute, attribute_text, mlir_opt, parse, printed

LITERALS = [
    "dense<0xFF800000> : tensor<2xf32>",
    "dense<[123456792.0, 1.0]> : tensor<2xf32>",
    "dense<[0.0, -0.0]> : tensor<2xf32>",
    "dense<[0x7FA00001, 0xFFC12345, 1.0]> : tensor<3xf32>",
    "dense<[0x7D01, 0xFE55, 0x0001]> : tensor<3xf16>",
    "dense<[0x7F81, 1.00390625, 1.01171875]> : tensor<3xbf16>",
    "dense<[(0x7F800000, 1.5), (-0.0, 0x7FA00000)]> : tensor<2xcomplex<f32>>",
    "dense<[(1, -2), (3, 4)]> : tensor<2xcomplex<i16>>",
    "dense<[[255, -128], [0x7F, -0x1]]> : tensor<2x2xi8>",
    "dense<[255, 0]> : tensor<2xui8>",
    "dense<[7, -8, 15]> : tensor<3xi4>",
    "dense<[1.0, -448.0]> : tensor<2xf8E4M3FN>",
    "dense<[1, 0, true]> : tensor<3xi1>",
    'dense<"0x05"> : tensor<3xi1>',
    'dense<"0x01"> : tensor<3xi1>',
    'dense<"0xFF"> : tensor<30xi1>',
    'dense<"0x0D81"> : tensor<2x8xi1>',
    'dense<"0x0000803F"> : tensor<5xf32>',
    "dense<> : tensor<0x3xf32>",
    "dense<[[], []]> : tensor<2x0xi32>",
    "dense<[1, // one > none\n 2]> : vector<2xindex>",
    "dense<7> : tensor<i32>",
    "0x7FA00001 : f32",
    "0xFD01 : f16",
    "0xFF81 : bf16",
    "0x7FF0000000000001 : f64",
    "-0.0 : f32",
    "2049.0 : f16",
    "65519.0 : f16",
    "4.9e-324 : f64",
    "1.0e22 : f64",
    "3.40282347E+38 : f32",
    "255 : i8",
    "-9223372036854775808 : index",
    "340282366920938463463374607431768211455 : ui128",
    "array<f32: 0x7FA00001, -0.0, 123456792.0>",
    "array<i1: true, false>",
    "array<i64>",
    '"caf\\C3\\A9 \\22\\\\\\n ü"',
    '"\\FF\\00"',
    '@"né"::@b',
    '{"clé" = 1, "a b"}',
    "affine_map<(a, b)[s] -> (-a + s, (a + b) ceildiv 2 - b mod 3, 2 * b - 1)>",
]


def holding(literals):
    return "\n".join(f'"test.op"() {{x = {literal}}} : () -> ()' for literal in literals)


def test_mlir_and_we_read_each_literal_alike():
    expected = mlir_opt(holding(LITERALS), "--mlir-print-local-scope")
    for text in (holding(LITERALS), expected):
        ours = mlir_opt(printed(parse(text)), "--mlir-print-local-scope")
        assert ours.splitlines() == expected.splitlines()


def random_array(element, count):
    raw = np.random.default_rng(count).integers(0, 256, count * ELEMENT_BYTES[element], np.uint8)
    return raw % 2 == 1 if element == i1 else raw.view(dtype_of(element))


def test_any_bits_survive_our_text_and_mlirs():
    cases = [(random_array(e, n), tensor([n], e)) for e in ELEMENT_BYTES for n in (1, 99, 1001)]
    text = holding(attribute_text(to_attr(array, type)) for array, type in cases)
    assert text.count('dense<"0x') == len(ELEMENT_BYTES)
    decimal = mlir_opt(text, "--mlir-print-elementsattrs-with-hex-if-larger=-1")
    for version in (text, mlir_opt(text), decimal):
        read = [to_array(op.attributes["x"]).tobytes() for op in parse(version).ops]
        assert read == [array.tobytes() for array, _ in cases]


@pytest.mark.parametrize("type", [f16, bf16, f32, f64, i8, i64, index, i1], ids=str)
def test_any_scalar_survives(type):
    for value in random_array(type, 600):
        text = attribute_text(to_attr(value, type))
        assert to_array(attribute(text)).tobytes() == value.tobytes(), text


@pytest.mark.parametrize("type", [f16, bf16], ids=str)
def test_decimals_round_to_nearest_with_ties_to_even(type):
    lower = np.arange(0, 0x7B00, 37, dtype=np.uint16)
    below, above = (bits.view(dtype_of(type)).astype(float) for bits in (lower, lower + 1))
    middle = (below + above) / 2
    for values, expected in (
        (np.nextafter(middle, 0), lower),
        (middle, lower + lower % 2),
        (np.nextafter(middle, np.inf), lower + 1),
    ):
        text = f"dense<[{', '.join(f'{x:.17e}' for x in values)}]> : {tensor([len(values)], type)}"
        assert to_array(attribute(text)).view(np.uint16).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("256 : i8", "256 does not fit i8"),
        ("-129 : i8", "does not fit"),
        ("-1 : ui8", "does not fit"),
        ("128 : si8", "does not fit"),
        ("9223372036854775808 : index", "does not fit"),
        ("18446744073709551616", "does not fit i64"),
        ("1.5 : i32", "1.5 is a float"),
        ("1.0e39 : f32", "too large for f32"),
        ("65520.0 : f16", "too large for f16"),
        ("1.0e999", "too large for f64"),
        ("0x17F800000 : f32", "more bits than f32"),
        ("-0x3F800000 : f32", "no minus sign"),
        ("1.0 : tensor<2xf32>", "write `dense<1.0>`"),
        ("1.0 : f128", "not supported"),
        ("9" * 5000, "too many digits"),
        ("dense<[1, 256]> : tensor<2xi8>", "256 does not fit i8"),
        ("dense<[1.0, 1.0e39]> : tensor<2xf32>", "too large"),
        ("dense<[1.0, 1.0e999]> : tensor<2xf64>", "too large"),
        ("dense<[1, 2]> : tensor<2xi1>", "2 does not fit i1"),
        ("dense<true> : tensor<2xf32>", "is an i1"),
        ("dense<[1, 2.0]> : tensor<2xi32>", "2.0 is a float"),
        ("dense<[1.0]> : tensor<3xf32>", "has 1 element, but"),
        ("dense<[1, 2]> : tensor<100000000000xi8>", "has 2 elements"),
        ("dense<[[1], [2, 3, 4]]> : tensor<2x2xi8>", "brackets and commas"),
        ("dense<[1 2]> : tensor<2xi8>", "brackets and commas"),
        ("dense<[1.0, nan]> : tensor<2xf32>", "expected a number"),
        ("dense<1.0> : tensor<2xcomplex<f32>>", "`(re, im)`"),
        ("dense<(1.0, 2.0)> : tensor<2xf32>", "as one number"),
        ("dense<> : tensor<2xf32>", "has 0 elements"),
        ("dense<1> : tensor<?xi8>", "static shape"),
        ("dense<1> : i8", "need a tensor type"),
        ("dense<1> : tensor<2xi128>", "not supported"),
        ("dense<[1, 2] : tensor<2xi8>", "never closed"),
        ('dense<"0x010203"> : tensor<2xi16>', "holds 3 bytes, but its type takes 4"),
        ('dense<"0x010001"> : tensor<3xi1>', "holds 3 bytes, but its type takes 1"),
        ('dense<"0102"> : tensor<2xi8>', "hex digits"),
        ("array<i8: 300>", "does not fit"),
        ("array<index: 1>", "cannot hold"),
        ("tensor<2xtensor<2xf32>>", "cannot hold"),
        ("tensor<9223372036854775808xf32>", "64 bits"),
        ("1 : i99999999999999", "too wide"),
        ('"' + "a" * 5000, "not closed"),
        ('"a\\qb"', "escapes are"),
        ('@"\\FF"', "not UTF-8"),
        ("[²]", "unexpected character `²`"),
        ("[\u00a0]", "U+00A0"),
        ("affine_map<(a) -> (a * a)>", "must be a constant"),
        ("affine_map<(a) -> (1 floordiv 0)>", "positive constant"),
        ("affine_map<(a, a) -> (a)>", "same name"),
        ("affine_map<(a) -> (a * 4611686018427387904 * 4)>", "64 bits"),
        ("dense_resource<__elided__> : tensor<2xf32>", "does not hold the resource"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_literal_is_refused(text, message):
    with pytest.raises(ParseError) as caught:
        attribute(text)
    assert message in caught.value.msg


def test_an_error_points_at_its_element():
    text = "dense<[1, // 999\n 2, 999]> : tensor<3xi8>"
    with pytest.raises(ParseError) as caught:
        attribute(text)
    assert caught.value.span.start == text.rindex("999")


def test_an_escaped_string_is_still_a_string():
    assert attribute('"caf\\C3\\A9"') == attribute('"café"') == StringAttr("café")


@pytest.mark.parametrize("element", ["1.500000e+00", '"0x0000C03F"'])
def test_a_huge_splat_is_never_expanded(element):
    type = "tensor<100000000000xf32>"
    module = parse(f"%c = arith.constant dense<{element}> : {type}")
    assert f"dense<1.500000e+00> : {type}" in printed(module)
    array = to_array(value := module.body.block.first_op.properties["value"])
    assert array.shape == (10**11,) and array[-1] == 1.5
    assert to_attr(array, value.type) == value


def with_resource(data, type="tensor<2xi16>"):
    return f"""// {{-# in a comment
    "test.op"() {{x = dense_resource<w> : {type}, y = dense_resource<w> : {type}}} : () -> ()
    {{-# external_resources: {{ tool: {{ flag: true }} }},
        dialect_resources: {{ builtin: {{ w: "0x04000000{data}" }} }} #-}}"""


def test_a_resource_belongs_to_its_own_file():
    for data, expected in (("01000200", [1, 2]), ("03000400", [3, 4])):
        (op,) = parse(with_resource(data)).ops
        assert [to_array(op.attributes[key]).tolist() for key in "xy"] == [expected] * 2
    assert "dense<[true, false]>" in printed(parse(with_resource("0100", "tensor<2xi1>")))
    with pytest.raises(ParseError, match="are no tensor<2xi16>"):
        parse(with_resource("0100"))


def test_arrays_are_cast_and_broadcast_and_read_without_a_copy():
    big_endian = np.asfortranarray(np.arange(6, dtype=">f8").reshape(2, 3))
    attr = to_attr(big_endian, tensor([2, 3], f32))
    assert to_array(attr).tolist() == big_endian.tolist()
    assert np.shares_memory(to_array(attr), to_array(attr)) and not to_array(attr).flags.writeable
    assert to_array(to_attr([1, 2], tensor([2, 2], i8))).tolist() == [[1, 2], [1, 2]]
    assert to_array(to_attr(1 - 2j, c64)) == np.complex64(1 - 2j)
    assert to_array(to_attr([], tensor([0], f32))).shape == (0,)
    assert [*map(element_type, (">f8", np.int64, ml_dtypes.bfloat16))] == [f64, i64, bf16]
