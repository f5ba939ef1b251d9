"""A program with every kind of memory, in every way in which native code stores one."""

import numpy as np

EVERY_MEMORY = """
lus.node @peak(%x: f32) -> (%y: f32) attributes {state_bytes = 4}
lus.node @pure(%x: f32) -> (%y: f32)
lus.node @late(%init: f32, %x: f32) -> (%y: f32) {
  %y = lus.fby %init %x : f32
  lus.yield(%y : f32)
}
lus.node @pair(%x: f32, %r: i1) -> (%a: f32, %b: f32) {
  %seven = arith.constant 7.0 : f32
  %a = lus.instance inline @late(%seven, %x) every %r : (f32, f32) -> (f32)
  %0 = lus.instance @late(%x, %a) : (f32, f32) -> (f32)
  %b = lus.instance @peak(%0) every %r : (f32) -> (f32)
  lus.yield(%a : f32, %b : f32)
}
lus.node @main(%x: f32, %c: i1, %r: i1) -> (f32, f32, f32, f32, f32, i1, i1, i1, complex<f32>, f16,
    tensor<3xf32>, tensor<20xf32>, tensor<200xf32>, tensor<21xf32>, tensor<9xcomplex<f32>>, tensor<9xi1>, tensor<0xf32>) {
  %slow = lus.when %c %x : f32
  %off = arith.constant false
  %both:2 = lus.instance @pair(%slow, %off) every %r : (f32, i1) -> (f32, f32)
  %other:2 = lus.instance inline @pair(%x, %r) : (f32, i1) -> (f32, f32)
  %held = lus.current %c %x %both#1 every %r : f32
  %last = lus.pre %x : f32
  %twin = lus.pre %x : f32
  %unused = lus.fby %x %last : f32
  %same = lus.instance @pure(%twin) : (f32) -> (f32)
  %start = lus.arrow %x %last every %r : f32
  %short = lus.kperiodic "01(0^3 1)" every %r
  %long = lus.kperiodic "1(0 1^2 0^3 1 0^2 1^3 0 1)"
  %vast = lus.kperiodic "0^17(1^5000000000 0)"
  %z = complex.create %x, %last : complex<f32>
  %zed = lus.fby %z %z : complex<f32>
  %h = arith.truncf %x : f32 to f16
  %half = lus.pre %h : f16
  %three = tensor.from_elements %x, %last, %held : tensor<3xf32>
  %shifted = lus.window %three %x every %r : (tensor<3xf32>, f32) -> tensor<3xf32>
  %ones = arith.constant dense<1.0> : tensor<20xf32>
  %slid = lus.window %ones %x every %r : (tensor<20xf32>, f32) -> tensor<20xf32>
  %spread = tensor.splat %x : tensor<200xf32>
  %ring = lus.window %spread %x : (tensor<200xf32>, f32) -> tensor<200xf32>
  %twos = arith.constant dense<2.0> : tensor<21xf32>
  %hopped = lus.window %twos %three every %r : (tensor<21xf32>, tensor<3xf32>) -> tensor<21xf32>
  %zs = tensor.splat %z : tensor<9xcomplex<f32>>
  %zring = lus.window %zs %z : (tensor<9xcomplex<f32>>, complex<f32>) -> tensor<9xcomplex<f32>>
  %no = arith.constant dense<false> : tensor<9xi1>
  %flags = lus.window %no %c : (tensor<9xi1>, i1) -> tensor<9xi1>
  %none = tensor.splat %x : tensor<0xf32>
  %empty = lus.fby %none %none : tensor<0xf32>
  lus.yield(%other#0 : f32, %other#1 : f32, %held : f32, %same : f32, %start : f32, %short : i1, %long : i1, %vast : i1,
    %zed : complex<f32>, %half : f16, %shifted : tensor<3xf32>, %slid : tensor<20xf32>, %ring : tensor<200xf32>,
    %hopped : tensor<21xf32>, %zring : tensor<9xcomplex<f32>>, %flags : tensor<9xi1>, %empty : tensor<0xf32>)
}
"""

_random = np.random.default_rng(0)
CYCLES = [
    {"x": int(_random.integers(-99, 99)), "c": n > 2 and _random.random() < 0.5, "r": n % 13 == 11}
    for n in range(40)
]


def peak_step(state, x):
    highest = state.view(np.float32)
    highest[0] = max(highest[0], x)
    return highest[0]


def peak_reset(state):
    state.view(np.float32)[0] = -50


EXTERNALS = {"peak_step": peak_step, "peak_reset": peak_reset, "pure": abs}
