// Functions that must give the same results everywhere, on any small numbers. An `index` is 0 to 2.

#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
#none = affine_map<(i, j) -> ()>
#each = affine_map<(i) -> (i)>

func.func @argmax(%x: tensor<3x5xf32>) -> (tensor<3xf32>, tensor<3xindex>) {
  %lowest = arith.constant dense<-1.0e9> : tensor<3xf32>
  %nowhere = arith.constant dense<-1> : tensor<3xindex>
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x5xf32>) outs(%lowest, %nowhere : tensor<3xf32>, tensor<3xindex>) {
  ^body(%v: f32, %best: f32, %at: index):
    %j = linalg.index 1 : index
    %better = arith.cmpf ogt, %v, %best : f32
    %b = arith.select %better, %v, %best : f32
    %a = arith.select %better, %j, %at : index
    linalg.yield %b, %a : f32, index
  } -> (tensor<3xf32>, tensor<3xindex>)
  return %r#0, %r#1 : tensor<3xf32>, tensor<3xindex>
}

func.func @horner(%x: tensor<4x3xi32>, %s: tensor<i32>, %k: i32) -> tensor<i32> {
  %r = linalg.generic {indexing_maps = [#all, #none], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<4x3xi32>) outs(%s : tensor<i32>) {
  ^body(%v: i32, %total: i32):
    %scaled = arith.muli %total, %k : i32
    %next = arith.addi %scaled, %v : i32
    linalg.yield %next : i32
  } -> tensor<i32>
  return %r : tensor<i32>
}

func.func @outputs_swap(%x: tensor<3xi32>, %a: tensor<3xi32>, %b: tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
  %r:2 = linalg.generic {indexing_maps = [#each, #each, #each], iterator_types = ["parallel"]}
      ins(%x : tensor<3xi32>) outs(%a, %b : tensor<3xi32>, tensor<3xi32>) {
  ^body(%v: i32, %p: i32, %q: i32):
    linalg.yield %q, %p : i32, i32
  } -> (tensor<3xi32>, tensor<3xi32>)
  return %r#0, %r#1 : tensor<3xi32>, tensor<3xi32>
}

func.func @row_and_column_sums(%x: tensor<3x5xi8>, %a: tensor<3xi8>, %b: tensor<5xi8>) -> (tensor<3xi8>, tensor<5xi8>) {
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #column], iterator_types = ["reduction", "reduction"]}
      ins(%x : tensor<3x5xi8>) outs(%a, %b : tensor<3xi8>, tensor<5xi8>) {
  ^body(%v: i8, %p: i8, %q: i8):
    %square = arith.muli %v, %v : i8
    %s = arith.addi %p, %square : i8
    %t = arith.muli %v, %q : i8
    linalg.yield %s, %t : i8, i8
  } -> (tensor<3xi8>, tensor<5xi8>)
  return %r#0, %r#1 : tensor<3xi8>, tensor<5xi8>
}

func.func @one_total_feeds_another(%x: tensor<3x5xi32>, %a: tensor<3xi32>, %b: tensor<3xi32>) -> (tensor<3xi32>, tensor<3xi32>) {
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x5xi32>) outs(%a, %b : tensor<3xi32>, tensor<3xi32>) {
  ^body(%v: i32, %p: i32, %q: i32):
    %s = arith.addi %p, %v : i32
    %t = arith.addi %q, %s : i32
    linalg.yield %s, %t : i32, i32
  } -> (tensor<3xi32>, tensor<3xi32>)
  return %r#0, %r#1 : tensor<3xi32>, tensor<3xi32>
}

func.func @terms_that_ignore_the_reduced_loop(%x: tensor<3x5xf64>, %a: tensor<3xf64>, %k: f64) -> tensor<3xf64> {
  %r = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %a : tensor<3x5xf64>, tensor<3xf64>) outs(%a : tensor<3xf64>) {
  ^body(%unused: f64, %v: f64, %total: f64):
    %product = arith.mulf %v, %k : f64
    %next = arith.addf %product, %total : f64
    linalg.yield %next : f64
  } -> tensor<3xf64>
  return %r : tensor<3xf64>
}

func.func @parity(%x: tensor<3x5xi1>, %y: tensor<5xi1>, %a: tensor<3xi1>) -> tensor<3xi1> {
  %r = linalg.generic {indexing_maps = [#all, #column, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x, %y : tensor<3x5xi1>, tensor<5xi1>) outs(%a : tensor<3xi1>) {
  ^body(%v: i1, %w: i1, %total: i1):
    %product = arith.muli %v, %w : i1
    %next = arith.addi %total, %product : i1
    linalg.yield %next : i1
  } -> tensor<3xi1>
  return %r : tensor<3xi1>
}

func.func @overlapping_writes(%x: tensor<4xi32>, %w: tensor<3xi32>, %y: tensor<9xi32>) -> tensor<9xi32> {
  %r = linalg.generic {indexing_maps = [#row, #column, affine_map<(i, j) -> (i * 2 + j)>], iterator_types = ["reduction", "reduction"]}
      ins(%x, %w : tensor<4xi32>, tensor<3xi32>) outs(%y : tensor<9xi32>) {
  ^body(%v: i32, %tap: i32, %total: i32):
    %product = arith.muli %v, %tap : i32
    %next = arith.addi %total, %product : i32
    linalg.yield %next : i32
  } -> tensor<9xi32>
  return %r : tensor<9xi32>
}

func.func @diagonal(%x: tensor<3xf16>, %y: tensor<3x3xf16>) -> tensor<3x3xf16> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (2 - i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<3xf16>) outs(%y : tensor<3x3xf16>) {
  ^body(%v: f16, %old: f16):
    %sum = arith.addf %v, %old : f16
    linalg.yield %sum : f16
  } -> tensor<3x3xf16>
  return %r : tensor<3x3xf16>
}

func.func @maps_that_divide(%x: tensor<2x3xi16>, %y: tensor<6xi16>, %z: tensor<3xi16>) -> tensor<3xi16> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 3, i mod 3)>, #each, affine_map<(i) -> (i floordiv 2)>], iterator_types = ["reduction"]}
      ins(%x, %y : tensor<2x3xi16>, tensor<6xi16>) outs(%z : tensor<3xi16>) {
  ^body(%v: i16, %w: i16, %old: i16):
    %product = arith.muli %v, %w : i16
    %next = arith.subi %product, %old : i16
    linalg.yield %next : i16
  } -> tensor<3xi16>
  return %r : tensor<3xi16>
}

func.func @lookup(%table: tensor<3x2xbf16>, %rows: tensor<5xindex>) -> tensor<5x2xbf16> {
  %empty = tensor.empty() : tensor<5x2xbf16>
  %r = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%rows : tensor<5xindex>) outs(%empty : tensor<5x2xbf16>) {
  ^body(%row: index, %unused: bf16):
    %j = linalg.index 1 : index
    %v = tensor.extract %table[%row, %j] : tensor<3x2xbf16>
    linalg.yield %v : bf16
  } -> tensor<5x2xbf16>
  return %r : tensor<5x2xbf16>
}

func.func @cube(%x: i32) -> i32 {
  %square = arith.muli %x, %x : i32
  %r = arith.muli %square, %x : i32
  return %r : i32
}

func.func @guarded_division_in_a_body(%x: tensor<3x5xi32>, %y: tensor<3xi32>) -> tensor<3xi32> {
  %zero = arith.constant 0 : i32
  %r = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<3x5xi32>) outs(%y : tensor<3xi32>) {
  ^body(%v: i32, %total: i32):
    %safe = arith.cmpi ne, %v, %zero : i32
    %term = scf.if %safe -> i32 {
      %big = func.call @cube(%total) : (i32) -> i32
      %q = arith.remui %big, %v : i32
      scf.yield %q : i32
    } else {
      scf.yield %zero : i32
    }
    %next = arith.addi %total, %term : i32
    linalg.yield %next : i32
  } -> tensor<3xi32>
  return %r : tensor<3xi32>
}

func.func @nothing_to_reduce(%x: tensor<2x0xf32>, %y: tensor<0x3xf32>, %z: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %r = linalg.matmul ins(%x, %y : tensor<2x0xf32>, tensor<0x3xf32>) outs(%z : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}

func.func @products(%x: tensor<2x3x4xi8>, %y: tensor<2x4x5xi8>, %z: tensor<2x3x5xi32>, %u: tensor<3xcomplex<f32>>, %s: tensor<complex<f32>>)
    -> (tensor<2x3x5xi32>, tensor<2x3x5xi32>, tensor<complex<f32>>) {
  %a = linalg.batch_matmul ins(%x, %y : tensor<2x3x4xi8>, tensor<2x4x5xi8>) outs(%z : tensor<2x3x5xi32>) -> tensor<2x3x5xi32>
  %b = linalg.batch_matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%x, %y : tensor<2x3x4xi8>, tensor<2x4x5xi8>) outs(%z : tensor<2x3x5xi32>) -> tensor<2x3x5xi32>
  %c = linalg.dot ins(%u, %u : tensor<3xcomplex<f32>>, tensor<3xcomplex<f32>>) outs(%s : tensor<complex<f32>>) -> tensor<complex<f32>>
  return %a, %b, %c : tensor<2x3x5xi32>, tensor<2x3x5xi32>, tensor<complex<f32>>
}

func.func @half_sums_round_at_each_step(%x: tensor<2x200xf16>, %y: tensor<200xf16>, %z: tensor<2xf16>) -> tensor<2xf16> {
  %squares = arith.mulf %x, %x : tensor<2x200xf16>
  %r = linalg.matvec ins(%squares, %y : tensor<2x200xf16>, tensor<200xf16>) outs(%z : tensor<2xf16>) -> tensor<2xf16>
  return %r : tensor<2xf16>
}

func.func @windows(%x: tensor<1x7x8x2xf32>, %w: tensor<2x3x2x4xf32>, %y: tensor<1x3x4x4xf32>, %z: tensor<1x3x3x2xf32>) -> (tensor<1x3x4x4xf32>, tensor<1x3x3x2xf32>) {
  %a = linalg.conv_2d_nhwc_hwcf {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %w : tensor<1x7x8x2xf32>, tensor<2x3x2x4xf32>) outs(%y : tensor<1x3x4x4xf32>) -> tensor<1x3x4x4xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %b = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
      ins(%x, %window : tensor<1x7x8x2xf32>, tensor<3x3xf32>) outs(%z : tensor<1x3x3x2xf32>) -> tensor<1x3x3x2xf32>
  return %a, %b : tensor<1x3x4x4xf32>, tensor<1x3x3x2xf32>
}

func.func @rearranging(%x: tensor<2x3x4xi64>, %k: i64) -> (tensor<4x2x3xi64>, tensor<2x3x4xi64>) {
  %e = tensor.empty() : tensor<4x2x3xi64>
  %t = linalg.transpose ins(%x : tensor<2x3x4xi64>) outs(%e : tensor<4x2x3xi64>) permutation = [2, 0, 1]
  %f = tensor.empty() : tensor<3xi64>
  %start = linalg.fill ins(%k : i64) outs(%f : tensor<3xi64>) -> tensor<3xi64>
  %least = linalg.reduce { arith.minui } ins(%x : tensor<2x3x4xi64>) outs(%start : tensor<3xi64>) dimensions = [0, 2]
  %wide = linalg.broadcast ins(%least : tensor<3xi64>) outs(%x : tensor<2x3x4xi64>) dimensions = [0, 2]
  %m = linalg.map { arith.subi } ins(%x, %wide : tensor<2x3x4xi64>, tensor<2x3x4xi64>) outs(%x : tensor<2x3x4xi64>)
  return %t, %m : tensor<4x2x3xi64>, tensor<2x3x4xi64>
}

func.func @slices(%x: tensor<4x7xf32>, %i: index, %j: index, %v: f32) -> (tensor<3xf32>, tensor<4x7xf32>, tensor<4x7xf32>, tensor<2x3xf32>, f32) {
  %row = tensor.extract_slice %x[%i, %j] [1, 3] [1, 2] : tensor<4x7xf32> to tensor<3xf32>
  %put = tensor.insert_slice %row into %x[1, %i] [3, 1] [1, 1] : tensor<3xf32> into tensor<4x7xf32>
  %one = tensor.insert %v into %x[%j, %i] : tensor<4x7xf32>
  %back = tensor.extract_slice %x[3, 4] [2, 3] [-1, -2] : tensor<4x7xf32> to tensor<2x3xf32>
  %old = tensor.extract %x[%j, %i] : tensor<4x7xf32>
  return %row, %put, %one, %back, %old : tensor<3xf32>, tensor<4x7xf32>, tensor<4x7xf32>, tensor<2x3xf32>, f32
}

func.func @shapes(%x: tensor<2x6xi16>, %v: i16, %w: i16) -> (tensor<3x4xi16>, tensor<2x9xi16>, tensor<i16>) {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x6xi16> into tensor<12xi16>
  %other = tensor.expand_shape %flat [[0, 1]] output_shape [3, 4] : tensor<12xi16> into tensor<3x4xi16>
  %same = tensor.splat %v : tensor<2x1xi16>
  %listed = tensor.from_elements %v, %w, %w, %w : tensor<2x2xi16>
  %all = tensor.concat dim(1) %same, %x, %listed : (tensor<2x1xi16>, tensor<2x6xi16>, tensor<2x2xi16>) -> tensor<2x9xi16>
  %boxed = tensor.from_elements %w : tensor<i16>
  return %other, %all, %boxed : tensor<3x4xi16>, tensor<2x9xi16>, tensor<i16>
}

func.func @padding(%x: tensor<2x3xindex>, %v: index) -> (tensor<3x6xindex>, tensor<3x6xindex>, tensor<2x3xindex>) {
  %a = tensor.pad %x low[1, 1] high[0, 2] {
  ^fill(%i: index, %j: index):
    tensor.yield %v : index
  } : tensor<2x3xindex> to tensor<3x6xindex>
  %b = tensor.pad %x low[0, 2] high[1, 1] {
  ^fill(%i: index, %j: index):
    %d = arith.subi %i, %j : index
    tensor.yield %d : index
  } : tensor<2x3xindex> to tensor<3x6xindex>
  %one = arith.constant 1 : index
  %c = tensor.generate {
  ^fill(%i: index, %j: index):
    %sum = scf.for %k = %i to %j step %one iter_args(%total = %v) -> index {
      %next = arith.addi %total, %j : index
      scf.yield %next : index
    }
    tensor.yield %sum : index
  } : tensor<2x3xindex>
  return %a, %b, %c : tensor<3x6xindex>, tensor<3x6xindex>, tensor<2x3xindex>
}

func.func @loops(%n: i32, %x: tensor<2xi32>, %y: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>, i32, i8) {
  %low = arith.constant -5 : i32
  %two = arith.constant 2 : i32
  %r:2 = scf.for %i = %low to %n step %two iter_args(%p = %x, %q = %y) -> (tensor<2xi32>, tensor<2xi32>) : i32 {
    %counter = tensor.splat %i : tensor<2xi32>
    %sum = arith.addi %p, %counter : tensor<2xi32>
    scf.yield %q, %sum : tensor<2xi32>, tensor<2xi32>
  }
  %w:2 = scf.while (%v = %n) : (i32) -> (i1, i32) {
    %more = arith.cmpi sgt, %v, %low : i32
    %twice = arith.muli %v, %two : i32
    scf.condition(%more) %more, %twice : i1, i32
  } do {
  ^next(%flag: i1, %u: i32):
    %half = arith.divsi %u, %two : i32
    %less = arith.subi %half, %two : i32
    scf.yield %less : i32
  }
  %from = arith.constant 120 : i8
  %to = arith.constant -120 : i8
  %by = arith.constant 3 : i8
  %u = scf.for unsigned %i = %from to %to step %by iter_args(%total = %by) -> i8 : i8 {
    %next = arith.xori %total, %i : i8
    scf.yield %next : i8
  }
  return %r#0, %r#1, %w#1, %u : tensor<2xi32>, tensor<2xi32>, i32, i8
}

func.func @branches(%i: index, %c: i1, %x: f64, %y: f64) -> (f64, complex<f64>) {
  %r = scf.index_switch %i -> f64
  case 2 {
    scf.yield %x : f64
  }
  case 0 {
    scf.if %c {
      scf.yield
    }
    scf.yield %y : f64
  }
  default {
    %d = arith.subf %x, %y : f64
    scf.yield %d : f64
  }
  %z = scf.if %c -> complex<f64> {
    %made = complex.create %x, %r : complex<f64>
    scf.yield %made : complex<f64>
  } else {
    %known = complex.constant [1.5, -2.0] : complex<f64>
    scf.yield %known : complex<f64>
  }
  return %r, %z : f64, complex<f64>
}
