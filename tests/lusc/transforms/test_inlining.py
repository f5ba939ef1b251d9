"""Calls of pure functions are inlined, with their clocks."""

from lusc.transforms.inlining import InlineCalls
from tests.lusc.transforms.rewritten import after, assert_same_results, is_left_alone

INPUTS = {"c": [True, True, True], "x": [3, -4, 5]}


def calling(body, calls=1, declarations=""):
    chain = "\n".join(f"%v{n + 1} = func.call @f(%v{n}) : (i32) -> i32" for n in range(calls))
    return f"""
        {declarations}
        func.func private @f(%a: i32) -> i32 {{
          %k = arith.constant 3 : i32
          {body}
          return %r : i32
        }}
        lus.node @main(%c: i1, %x: i32) -> (%y: i32) {{
          %v0 = lus.when %c %x : i32
          {chain}
          %k = lus.fby %v0 %v{calls} : i32
          lus.yield(%k : i32)
        }}"""


def test_a_small_function_is_inlined_on_the_clock_of_its_calls():
    before = calling("%r = arith.muli %a, %k : i32", calls=2)
    text = after(before, InlineCalls())
    assert "func" not in text and text.count("arith.muli") == 2
    assert "%k = lus.fby" in text, "the state keeps its name"
    assert_same_results(before, text, INPUTS)


def test_a_long_function_is_inlined_only_for_one_caller():
    body = "%r = arith.muli %a, %k : i32"
    assert "func" not in after(calling(body), InlineCalls(ops=2))
    assert is_left_alone(calling(body, calls=2), InlineCalls(ops=2))


def test_a_function_that_calls_out_stays():
    body = "%r = func.call @read(%k) : (i32) -> i32"
    text = calling(body, declarations="func.func private @read(i32) -> i32")
    assert is_left_alone(text, InlineCalls())


def test_a_fault_does_not_move_to_before_the_run():
    body = """%zero = arith.constant 0 : i32
              %q = arith.divsi %k, %zero : i32
              %r = arith.addi %a, %q : i32"""
    assert is_left_alone(calling(body), InlineCalls())


def test_a_carrier_does_not_become_another():
    text = """
        func.func private @same(%a: i1) -> i1 { return %a : i1 }
        lus.node @main(%c: i1, %x: i32) -> (%d: i1, %y: i32) {
          %d = func.call @same(%c) : (i1) -> i1
          %y = lus.when %d %x : i32
          lus.yield(%d : i1, %y : i32)
        }"""
    assert is_left_alone(text, InlineCalls())


def test_a_deep_chain_of_calls_is_inlined_whole():
    link = """func.func private @g{0}(%a: i32) -> i32 {{
        %b = arith.addi %a, %a : i32
        %r = {1}
        return %r : i32 }}"""
    links = [link.format(n, f"func.call @g{n + 1}(%b) : (i32) -> i32") for n in range(300)]
    links.append(link.format(300, "arith.muli %b, %b : i32"))
    before = calling("%r = func.call @g0(%a) : (i32) -> i32", declarations="\n".join(links))
    text = after(before, InlineCalls())
    assert "func" not in text and text.count("arith.addi") == 301
