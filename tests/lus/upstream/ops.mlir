// Each op that has a syntax of its own, with every optional part. `corpus.py` makes the rest.

func.func private @external(f32 {a.b = 1}, i1) -> (f32 {a.c}) attributes {no_inline}
func.func private @higher() -> (() -> i1)

func.func @arith(%f: f32, %i: i32, %b: i1, %v: tensor<4xf32>, %m: tensor<4xi1>, %e: f8E8M0FNU) {
  %0 = arith.addf %f, %f fastmath<fast> {x} : f32
  %1 = arith.addi %i, %i overflow<nsw, nuw> : i32
  %2 = arith.divsi %i, %i exact : i32
  %3:2 = arith.addui_extended %i, %i : i32, i1
  %4 = arith.truncf %f to_nearest_even fastmath<nnan,ninf> : f32 to f16
  %5 = arith.truncf %v toward_zero : tensor<4xf32> to tensor<4xbf16>
  %6 = arith.extf %f fastmath<nnan> : f32 to f64
  %7 = arith.trunci %i overflow<nsw> : i32 to i8
  %8 = arith.cmpf uno, %f, %f fastmath<nsz> {x} : f32
  %9 = arith.select %b, %f, %f {x} : f32
  %10 = arith.select %b, %v, %v : tensor<4xf32>
  %11 = arith.select %m, %v, %v : tensor<4xi1>, tensor<4xf32>
  %12 = arith.constant {x} dense<[true, false, true]> : tensor<3xi1>
  %13 = arith.constant true
  %14 = arith.constant -3 : index
  %15 = arith.constant dense<(1.0, -2.0)> : tensor<2xcomplex<f32>>
  %16 = arith.scaling_extf %f, %e : f32, f8E8M0FNU to f64
  %17 = arith.scaling_truncf %f, %e upward : f32, f8E8M0FNU to f16
  return {x}
}

func.func @math_and_complex(%f: f32, %i: i32, %c: complex<f32>, %v: tensor<4xf32>, %n: tensor<4xi8>) {
  %0 = math.clampf %f to [%f, %f] fastmath<nnan> : f32
  %1 = math.isnan %f {fastmath = #arith.fastmath<nsz>} : f32
  %2 = math.fpowi %v, %n : tensor<4xf32>, tensor<4xi8>
  %3 = complex.powi %c, %i fastmath<nnan> : complex<f32>, i32
  %4 = complex.bitcast %c : complex<f32> to i64
  %5 = complex.bitcast %4 : i64 to complex<f32>
  %6 = complex.create %f, %f {x} : complex<f32>
  %7 = complex.constant [1.0, -2.0] {x} : complex<f64>
  %8 = complex.constant [0.5 : f32, 0x7F800000 : f32] : complex<f32>
  func.return
}

func.func @tensor(%f: f32, %n: index, %t: tensor<4x6xf32>, %v: tensor<4xf32>, %at: tensor<3x1xindex>, %shape: tensor<1xi32>) {
  %0 = tensor.empty() : tensor<2x3xf32>
  %1 = tensor.empty(%n) {x} : tensor<?x3xf32>
  %2 = tensor.splat %f : tensor<5xf32>
  %3 = tensor.splat %f[%n] {x} : tensor<?xf32>
  %4 = tensor.from_elements %f, %f {x} : tensor<2x1xf32>
  %5 = tensor.from_elements %f : tensor<f32>
  %6 = tensor.extract %5[] : tensor<f32>
  %7 = tensor.extract %t[%n, %n] {x} : tensor<4x6xf32>
  %8 = tensor.insert %f into %v[%n] {x} : tensor<4xf32>
  %9 = tensor.extract_slice %t[1, %n] [1, 2] [1, 2] {x} : tensor<4x6xf32> to tensor<2xf32>
  %10 = tensor.extract_slice %v[3] [4] [-1] : tensor<4xf32> to tensor<4xf32>
  %11 = tensor.insert_slice %v into %t[0, %n] [4, 1] [1, %n] {x} : tensor<4xf32> into tensor<4x6xf32>
  %12 = tensor.concat dim(0) %v, %2 {x} : (tensor<4xf32>, tensor<5xf32>) -> tensor<9xf32>
  %13 = tensor.collapse_shape %t [[0, 1]] {x} : tensor<4x6xf32> into tensor<24xf32>
  %14 = tensor.expand_shape %v [[0, 1]] output_shape [2, 2] {x} : tensor<4xf32> into tensor<2x2xf32>
  %15 = tensor.expand_shape %3 [[0, 1]] output_shape [%n, 2] : tensor<?xf32> into tensor<?x2xf32>
  %16 = tensor.expand_shape %5 [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  %17 = tensor.reshape %t(%shape) {x} : (tensor<4x6xf32>, tensor<1xi32>) -> tensor<24xf32>
  %18 = tensor.cast %v {x} : tensor<4xf32> to tensor<?xf32>
  %19 = tensor.bitcast %v : tensor<4xf32> to tensor<4xi32>
  %20 = tensor.dim {x} %t, %n : tensor<4x6xf32>
  %21 = tensor.rank %t {x} : tensor<4x6xf32>
  %22 = tensor.gather %t[%at] gather_dims([0]) {x} : (tensor<4x6xf32>, tensor<3x1xindex>) -> tensor<3x6xf32>
  %23 = tensor.scatter %22 into %t[%at] scatter_dims([0]) unique : (tensor<3x6xf32>, tensor<4x6xf32>, tensor<3x1xindex>) -> tensor<4x6xf32>
  %24 = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    tensor.yield %f {x} : f32
  } {x} : tensor<?x2xf32>
  %25 = tensor.pad %v nofold low[%n] high[1] {
  ^bb0(%i: index):
    tensor.yield %f : f32
  } {x} : tensor<4xf32> to tensor<?xf32>
  %26 = tensor.pad %t low[0, 2] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %f : f32
  } : tensor<4x6xf32> to tensor<5x8xf32>
  return
}

#row = affine_map<(i, j) -> (i)>
#traits = {doc = "d", indexing_maps = [affine_map<(i, j) -> (3 - i, j floordiv 2 + j mod 2)>, affine_map<(i, j) -> (i, j)>, #row, #row], iterator_types = ["parallel", "reduction"]}

func.func @linalg(%f: f32, %t: tensor<4x6xf32>, %u: tensor<6x4xf32>, %v: tensor<4xf32>, %s: tensor<4x4xf32>, %q: tensor<4x4xi8>, %buffer: memref<4xf32>) {
  %0:2 = linalg.generic #traits ins(%t, %t : tensor<4x6xf32>, tensor<4x6xf32>) outs(%v, %v : tensor<4xf32>, tensor<4xf32>) attrs = {x} {
  ^bb0(%a: f32, %b: f32, %c: f32, %d: f32):
    %j = linalg.index 1 {x} : index
    linalg.yield %a, %f {x} : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  %1 = linalg.map { arith.subf {fastmath = #arith.fastmath<fast>} } ins(%v, %v : tensor<4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) {x}
  %2 = linalg.map ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) (%a: f32, %old: f32) {
    %y = arith.mulf %a, %f : f32
    linalg.yield %y : f32
  }
  %3 = linalg.reduce { arith.subf } ins(%t : tensor<4x6xf32>) outs(%v : tensor<4xf32>) dimensions = [1] {x}
  %4:2 = linalg.reduce ins(%u, %u : tensor<6x4xf32>, tensor<6x4xf32>) outs(%v, %v : tensor<4xf32>, tensor<4xf32>) dimensions = [0] (%a: f32, %b: f32, %c: f32, %d: f32) {
    linalg.yield %b, %c : f32, f32
  }
  %5 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%t : tensor<4x6xf32>) dimensions = [1] {x}
  %6 = linalg.transpose ins(%t : tensor<4x6xf32>) outs(%u : tensor<6x4xf32>) permutation = [1, 0] {x}
  %7 = linalg.softmax {x} dimension(0) ins(%v : tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  %8 = linalg.fill ins(%f : f32) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  linalg.fill ins(%f : f32) outs(%buffer : memref<4xf32>)
  %9 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>] {x} ins(%u, %t : tensor<6x4xf32>, tensor<4x6xf32>) outs(%s : tensor<4x4xf32>) -> tensor<4x4xf32>
  %10 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%q, %q : tensor<4x4xi8>, tensor<4x4xi8>) outs(%s : tensor<4x4xf32>) -> tensor<4x4xf32>
  %11 = linalg.contract indexing_maps = [affine_map<(m, k) -> (k, m)>, affine_map<(m, k) -> (m, k)>, affine_map<(m, k) -> (m)>] ins(%u, %t : tensor<6x4xf32>, tensor<4x6xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  %12 = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [#row, affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>] ins(%v, %u : tensor<4xf32>, tensor<6x4xf32>) outs(%t : tensor<4x6xf32>) -> tensor<4x6xf32>
  %13 = linalg.add ins(%f, %v : f32, tensor<4xf32>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  %14 = linalg.copy ins(%q : tensor<4x4xi8>) outs(%s : tensor<4x4xf32>) -> tensor<4x4xf32>
  return
}

func.func @scf(%f: f32 {a.b}, %i: i32, %n: index, %b: i1) -> (f32, i32) {
  scf.if %b {
  }
  scf.if %b {
  } else {
  } {x}
  %0 = scf.if %b -> f32 {
    scf.yield %f : f32
  } else {
    %y = func.call @external(%f, %b) {no_inline} : (f32, i1) -> f32
    scf.yield %y : f32
  }
  scf.for %k = %n to %n step %n {
  }
  %1 = scf.for unsigned %k = %i to %i step %i iter_args(%a = %f) -> f32 : i32 {
    scf.yield {x} %a : f32
  } {x}
  %2:2 = scf.while (%a = %f) : (f32) -> (f32, i32) {
    scf.condition(%b) {x} %a, %i : f32, i32
  } do {
  ^bb0(%a: f32, %c: i32):
    scf.yield %a : f32
  } attributes {x}
  scf.while : () -> () {
    scf.condition(%b)
  } do {
    scf.yield
  }
  %3:2 = scf.index_switch %n {x} -> f32, i32
  case 2 {
    scf.yield %f, %i : f32, i32
  }
  case -1 {
    scf.yield %0, %i : f32, i32
  }
  default {
    scf.yield %1, %2#1 : f32, i32
  }
  scf.index_switch %n
  default {
  }
  %4 = call @external(%f, %b) : (f32, i1) -> f32
  return %4, %3#1 : f32, i32
}
