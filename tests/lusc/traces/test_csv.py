import math

import pytest

from tests.lusc.traces.echo import SAMPLED, echo

THREE = echo(x="f64", n="i32", c="i1")
CLEAN = "x,n,c\n1.5,7,true\n-0.25,-8,false\n"

SAVED_FORMS = {
    "clean": CLEAN,
    "bom and crlf": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "code page": "x,n,c,température\n1.5,7,1,é\n-0.25,-8,0,è\n".encode("cp1252"),
    "semicolons": "x;n;c\n1,5;7;TRUE\n-0,25;-8;FALSE\n",
    "sep line": "sep=;\nx;n;c\n1,5;7;T\n-0,25;-8;F\n",
    "quoted decimal commas": '"x","n","c"\n"1,5","7","1"\n"-0,25","-8","0"\n',
    "title": "Bench run, x axis,\n\n" + CLEAN,
    "padded": " x , n , c \n 1.5 ,\u00a07 , True \n \u22120.25 , -8 , False \n",
    "order, case and sigils": "C,%X,N\nyes,1.5,7\nno,-0.25,-8\n",
    "extra columns": ',time,x,n,c,note\n0,0:00,1.5,7,1,"two\nlines"\n1,0:01,-0.25,-8,0,\n',
    "a spare delimiter in the header": CLEAN.replace("c\n", "c,\n"),
    "trailing delimiters": "x,n,c\n1.5,7,1,\n-0.25,-8,0,,\n",
    "savetxt": "# x n c\n1.50e+00 7.00e+00 1.00e+00\n-2.50e-01 -8.00e+00 0.00e+00\n",
    "a column that differs by case": "X,x,n,c\n9,1.5,7,1\n9,-0.25,-8,0\n",
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_alike(bench, form):
    columns = bench.columns(THREE, "--input", bench.write("in.csv", SAVED_FORMS[form]))
    assert columns == {"x": [1.5, -0.25], "n": [7, -8], "c": [True, False]}


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("x,n,c\n1,2147483648,1\n", ":2", "`2147483648` does not fit i32"),
        ("x,n,c\n1,2.5,1\n", ":2", "`2.5` does not fit i32"),
        ("x,n,c\n1,1e999999999,1\n", ":2", "does not fit i32"),
        ("x,n,c\n1e999,2,1\n", ":2", "`1e999` does not fit f64"),
        ("x,n,c\n1,2,2\n", ":2", "`2` does not fit i1"),
        ("x,n,c\n1,2,1\n5 V,2,1\n", ":3", "`5 V` is not a number"),
        ("x,n,c\n1_0,2,1\n", ":2", "`1_0` is not a number"),
        ('x,n,c\n"1,234.5",2,1\n', ":2", "separator of thousands"),
        ('x,n,c\n"1,234",2,1\n', ":2", "`1,234` could mean 1.234 or 1234"),
        ("x;n;c\n1.234;2;1\n0,5;2;1\n", ":2", "`1.234` could mean 1.234 or 1234"),
        ("x,n,c\n1,5,2,1\n", ":2", "4 cells, but the header has 3"),
        ("x;n;c\n950;2;1\n12.500;2;1\n", ":3", "`12.500` could mean 12.5 or 12500"),
        ("x,n,c,note\n1,2,1,5\n2,1,0\n", ":3", "3 cells, but the header has 4"),
        ("x,n,c\n1,2,1\n1", ":3", "1 cell, but the header has 3"),
        ("x,n,c,note\n1,2,1,5,\n2,1,0,\n", ":3", "4 cells, but the first row has 5"),
        ("x,n,c,note\n1,2,1,\n1,5,1,0,\n", ":3", "5 cells, but the first row has 4"),
        ('x,n,c\n1,"1,200",1\n', ":2", "`1,200` could mean 1.2 or 1200"),
        ("x,n,c\n1,,1\n", ":2", "%n has no value, but its clock `base` ticks"),
        ("x,n,c\n1,2,1\n,,\n1,2,1\n", ":3", "this row is empty"),
        ('x,n,c,note\n1,2,1,"open\n1,2,1,\n', ":2", "a quote is never closed"),
        ("x,n,c,x\n", ":1", "columns 1 and 4 are both `x`"),
        ("title\nx,m,c\n1,2,1\n", ":2", "no column for %n among `x`, `m`, `c`"),
        ("1,2,1\n", ":1", "starts with a header"),
        ("", "", "the file is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", ":3", "binary data"),
    ],
)
def test_bad_files_are_refused_at_their_line(bench, text, place, words):
    err = bench.refusal(THREE, "--input", bench.write("in.csv", text), "--output", "out.csv")
    assert f"in.csv{place}\n" in err and words in err
    assert bench.files() == ["in.csv"]


def test_a_later_row_can_prove_a_decimal_comma(bench):
    name = bench.write("in.tsv", "x\tc\n1,234\t1\n0,5\t1\n")
    assert bench.columns(echo(x="f64", c="i1"), "-i", name)["x"] == [1.234, 0.5]


@pytest.mark.parametrize(
    ("mark", "cells", "values"),
    [
        ("point", ["12.500", "950", "1,234,567.5"], [12.5, 950, 1234567.5]),
        ("comma", ["12.500", "1,250", "-1.234,5"], [12500, 1.25, -1234.5]),
    ],
)
def test_a_flag_settles_the_decimal_mark(bench, mark, cells, values):
    name = bench.write("in.csv", "t;x\n" + "".join(f"0;{cell}\n" for cell in cells))
    assert bench.columns(echo(x="f64"), "-i", name, "--decimal", mark) == {"x": values}


def test_thousands_come_in_groups_of_three(bench):
    name = bench.write("in.csv", "t;x\n0;12.5\n")
    assert "in.csv:2" in bench.refusal(echo(x="f64"), "-i", name, "--decimal", "comma")


@pytest.mark.parametrize("cycles", [[], ["--cycles", 1]])
def test_no_guess_is_ever_shown(bench, cycles):
    name = bench.write("in.csv", "t;x\n0;12.500\n1;950\n")
    result = bench.run(echo(x="f64"), "-i", name, "--format", "csv", *cycles, status=1)
    assert result.out == "x_out\n" and "--decimal" in result.err


def test_only_the_cycles_that_run_need_proof_but_any_row_can_give_it(bench):
    name = bench.write("in.csv", "t;x\n0;12.500\n1;950\n2;0.5\n")
    assert bench.columns(echo(x="f64"), "-i", name, "--cycles", 1) == {"x": [12.5]}
    name = bench.write("in.csv", "t;x\n0;950\n1;12.500\n")
    assert bench.columns(echo(x="f64"), "-i", name, "--cycles", 1) == {"x": [950]}


def test_a_comma_in_a_lone_column_is_decimal_unless_it_follows_a_row_name(bench):
    assert bench.columns(echo(x="f64"), "-i", bench.write("in.csv", "x\n1,25\n")) == {"x": [1.25]}
    assert "2 cells" in bench.refusal(echo(x="f64"), "-i", bench.write("in.csv", '"x"\n"1",25\n'))


def test_blank_rows_are_skipped_aloud_where_they_can_be_no_cycle(bench):
    name = bench.write("in.csv", "c,x\n1,5\n\n0,\n\n,\n")
    result = bench.run(SAMPLED, "-i", name, "--format", "csv")
    assert result.out == 'y\n5.0\n""\n'
    assert result.err.count("blank rows") == 1 and "in.csv:3" in result.err


def test_a_blank_line_in_a_lone_column_is_a_missing_value(bench):
    assert "in.csv:3" in bench.refusal(echo(x="f32"), "-i", bench.write("in.csv", "x\n1\n\n3\n"))


def test_a_blank_line_is_a_cycle_where_all_can_be_absent(bench):
    clock, data = bench.write("c.csv", "c\n1\n0\n1\n"), bench.write("x.csv", "x\n4\n\n6\n")
    assert bench.columns(SAMPLED, "-i", clock, "-i", data) == {"y": [4, None, 6]}


def test_infinities_nans_and_large_integers(bench):
    text = "x,n\ninf,9223372036854775807\n-Infinity,-9007199254740993.0\nNaN,1e3\n"
    columns = bench.columns(echo(x="f32", n="i64"), "-i", bench.write("in.csv", text))
    assert columns["x"][:2] == [math.inf, -math.inf] and math.isnan(columns["x"][2])
    assert columns["n"] == [2**63 - 1, -(2**53) - 1, 1000]


@pytest.mark.parametrize("header", ["x[3],x[0],x[1],x[2]", 'x[1][1],x[0][0],"x[0,1]",X[1][0]'])
def test_a_tensor_spreads_in_row_major_order(bench, header):
    name = bench.write("in.csv", f"{header}\n4,1,2,3\n")
    assert bench.columns(echo(x="tensor<2x2xi8>"), "-i", name) == {"x": [[[1, 2], [3, 4]]]}
    out = bench.run(echo(x="tensor<2x2xi8>"), "-i", name, "--format", "csv").out
    assert out == "x_out[0],x_out[1],x_out[2],x_out[3]\n1,2,3,4\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x[0]\n1\n", "no column `x[1]`"),
        ("x[0],x[1],x[2]\n1,2,3\n", "`x[2]` is no element of %x"),
        ("x[0],x[1]\n1,\n", "element 1 is empty"),
    ],
)
def test_a_tensor_needs_just_its_elements(bench, text, words):
    assert words in bench.refusal(echo(x="tensor<2xf32>"), "-i", bench.write("in.csv", text))


def test_a_label_is_never_a_formula(bench):
    program = "lus.node @main(%x: i8) -> (%-A1: i8) { lus.yield(%x : i8) }"
    assert bench.run(program, "--set", "x=1", "--cycles", 1, "--format", "csv").out == "%-A1\n1\n"
