// Functions that test_upstream_ops.py runs at every element type, which it writes for `T`.
// `ADD`, `MUL` and `MAX` are that type's ops. The sizes fit no vector width.

func.func @moves(%x: tensor<5x19xT>, %v: T, %i: index, %j: index) -> (tensor<19x5xT>, tensor<2x6xT>, tensor<5x19xT>, tensor<8x22xT>, tensor<5x38xT>, T, tensor<2x2xT>) {
  %e = tensor.empty() : tensor<19x5xT>
  %t = linalg.transpose ins(%x : tensor<5x19xT>) outs(%e : tensor<19x5xT>) permutation = [1, 0]
  %s = tensor.extract_slice %x[%i, %j] [2, 6] [2, 3] : tensor<5x19xT> to tensor<2x6xT>
  %n = tensor.insert_slice %s into %x[%j, %i] [2, 6] [1, 2] : tensor<2x6xT> into tensor<5x19xT>
  %m = tensor.insert %v into %n[%i, %j] : tensor<5x19xT>
  %p = tensor.pad %x low[1, 3] high[2, 0] {
  ^fill(%a: index, %b: index):
    tensor.yield %v : T
  } : tensor<5x19xT> to tensor<8x22xT>
  %c = tensor.concat dim(1) %m, %x : (tensor<5x19xT>, tensor<5x19xT>) -> tensor<5x38xT>
  %old = tensor.extract %x[%i, %j] : tensor<5x19xT>
  %f = tensor.from_elements %v, %old, %old, %v : tensor<2x2xT>
  func.return %t, %s, %m, %p, %c, %old, %f : tensor<19x5xT>, tensor<2x6xT>, tensor<5x19xT>, tensor<8x22xT>, tensor<5x38xT>, T, tensor<2x2xT>
}

func.func @views(%x: tensor<3x14xT>, %v: T, %c: i1) -> (tensor<6x7xT>, tensor<3x5x14xT>, tensor<7x6xT>, tensor<0xT>, index) {
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<3x14xT> into tensor<42xT>
  %wide = tensor.expand_shape %flat [[0, 1]] output_shape [6, 7] : tensor<42xT> into tensor<6x7xT>
  %all = tensor.splat %v : tensor<6x7xT>
  %one = arith.select %c, %wide, %all : tensor<6x7xT>
  %same = tensor.cast %one : tensor<6x7xT> to tensor<6x7xT>
  %e = tensor.empty() : tensor<3x5x14xT>
  %b = linalg.broadcast ins(%x : tensor<3x14xT>) outs(%e : tensor<3x5x14xT>) dimensions = [1]
  %shape = arith.constant dense<[7, 6]> : tensor<2xindex>
  %tall = tensor.reshape %one(%shape) : (tensor<6x7xT>, tensor<2xindex>) -> tensor<7x6xT>
  %none = tensor.extract_slice %flat[3] [0] [1] : tensor<42xT> to tensor<0xT>
  %rank = tensor.rank %x : tensor<3x14xT>
  func.return %same, %b, %tall, %none, %rank : tensor<6x7xT>, tensor<3x5x14xT>, tensor<7x6xT>, tensor<0xT>, index
}

func.func @lookups(%x: tensor<4x9xT>, %at: tensor<5x1xindex>, %row: tensor<1x1xindex>) -> (tensor<5x1x9xT>, tensor<4x9xT>, tensor<9xT>) {
  %g = tensor.gather %x[%at] gather_dims([0]) : (tensor<4x9xT>, tensor<5x1xindex>) -> tensor<5x1x9xT>
  %first = tensor.extract_slice %g[0, 0, 0] [1, 1, 9] [1, 1, 1] : tensor<5x1x9xT> to tensor<1x1x9xT>
  %s = tensor.scatter %first into %x[%row] scatter_dims([0]) unique : (tensor<1x1x9xT>, tensor<4x9xT>, tensor<1x1xindex>) -> tensor<4x9xT>
  %backwards = tensor.generate {
  ^element(%i: index):
    %last = arith.constant 8 : index
    %three = arith.constant 3 : index
    %j = arith.subi %last, %i : index
    %k = arith.andi %i, %three : index
    %y = tensor.extract %s[%k, %j] : tensor<4x9xT>
    tensor.yield %y : T
  } : tensor<9xT>
  func.return %g, %s, %backwards : tensor<5x1x9xT>, tensor<4x9xT>, tensor<9xT>
}

func.func @extremes(%x: tensor<3x37xT>, %rows: tensor<3xT>, %columns: tensor<37xT>, %all: tensor<T>) -> (tensor<3xT>, tensor<37xT>, tensor<T>) {
  %r = linalg.reduce { MAX } ins(%x : tensor<3x37xT>) outs(%rows : tensor<3xT>) dimensions = [1]
  %c = linalg.reduce { MAX } ins(%x : tensor<3x37xT>) outs(%columns : tensor<37xT>) dimensions = [0]
  %a = linalg.reduce { MAX } ins(%x : tensor<3x37xT>) outs(%all : tensor<T>) dimensions = [0, 1]
  func.return %r, %c, %a : tensor<3xT>, tensor<37xT>, tensor<T>
}

// Each round reads what an update in place would already have overwritten.
func.func @rotations(%x: tensor<21xT>, %y: tensor<21xT>, %n: index, %c: i1) -> (tensor<21xT>, tensor<21xT>, tensor<21xT>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %r:2 = scf.for %i = %zero to %n step %one iter_args(%a = %x, %b = %y) -> (tensor<21xT>, tensor<21xT>) {
    %head = tensor.extract_slice %a[0] [20] [1] : tensor<21xT> to tensor<20xT>
    %moved = tensor.insert_slice %head into %a[1] [20] [1] : tensor<20xT> into tensor<21xT>
    %lost = tensor.extract %a[%one] : tensor<21xT>
    %other = tensor.insert %lost into %b[%i] : tensor<21xT>
    scf.yield %other, %moved : tensor<21xT>, tensor<21xT>
  }
  %s:2 = scf.if %c -> (tensor<21xT>, tensor<21xT>) {
    scf.yield %r#1, %r#1 : tensor<21xT>, tensor<21xT>
  } else {
    scf.yield %r#0, %x : tensor<21xT>, tensor<21xT>
  }
  %w:3 = scf.while (%i = %zero, %a = %s#0, %b = %s#1) : (index, tensor<21xT>, tensor<21xT>) -> (tensor<21xT>, tensor<21xT>, index) {
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %b, %a, %i : tensor<21xT>, tensor<21xT>, index
  } do {
  ^body(%a: tensor<21xT>, %b: tensor<21xT>, %i: index):
    %next = arith.addi %i, %one : index
    %tail = tensor.extract_slice %b[2] [19] [1] : tensor<21xT> to tensor<19xT>
    %ends = tensor.extract_slice %a[0] [2] [20] : tensor<21xT> to tensor<2xT>
    %moved = tensor.concat dim(0) %ends, %tail : (tensor<2xT>, tensor<19xT>) -> tensor<21xT>
    scf.yield %next, %moved, %a : index, tensor<21xT>, tensor<21xT>
  }
  func.return %w#0, %w#1, %r#0 : tensor<21xT>, tensor<21xT>, tensor<21xT>
}

// From here on the inputs are small whole numbers, whose sums are exact in any order.

func.func @sums(%x: tensor<3x37xT>, %rows: tensor<3xT>, %columns: tensor<37xT>) -> (tensor<3xT>, tensor<37xT>, tensor<3x37xT>) {
  %r = linalg.reduce { ADD } ins(%x : tensor<3x37xT>) outs(%rows : tensor<3xT>) dimensions = [1]
  %c = linalg.reduce { MUL } ins(%x : tensor<3x37xT>) outs(%columns : tensor<37xT>) dimensions = [0]
  %m = linalg.map { MUL } ins(%x, %x : tensor<3x37xT>, tensor<3x37xT>) outs(%x : tensor<3x37xT>)
  func.return %r, %c, %m : tensor<3xT>, tensor<37xT>, tensor<3x37xT>
}

func.func @sums_of_products(%a: tensor<5x19xT>, %b: tensor<19x19xT>, %v: tensor<19xT>, %k: T, %s: tensor<T>) -> (tensor<5x19xT>, tensor<19xT>, tensor<19xT>, tensor<T>, tensor<19x5xT>) {
  %m = linalg.matmul ins(%a, %b : tensor<5x19xT>, tensor<19x19xT>) outs(%a : tensor<5x19xT>) -> tensor<5x19xT>
  %right = linalg.matvec ins(%b, %v : tensor<19x19xT>, tensor<19xT>) outs(%v : tensor<19xT>) -> tensor<19xT>
  %left = linalg.vecmat ins(%v, %b : tensor<19xT>, tensor<19x19xT>) outs(%v : tensor<19xT>) -> tensor<19xT>
  %d = linalg.dot ins(%v, %v : tensor<19xT>, tensor<19xT>) outs(%s : tensor<T>) -> tensor<T>
  %e = tensor.empty() : tensor<19x5xT>
  %f = linalg.fill ins(%k : T) outs(%e : tensor<19x5xT>) -> tensor<19x5xT>
  %c = linalg.contract indexing_maps = [affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (i, j)>]
    ins(%a, %b : tensor<5x19xT>, tensor<19x19xT>) outs(%f : tensor<19x5xT>) -> tensor<19x5xT>
  func.return %m, %right, %left, %d, %c : tensor<5x19xT>, tensor<19xT>, tensor<19xT>, tensor<T>, tensor<19x5xT>
}

func.func @sums_over_windows(%x: tensor<1x23x3xT>, %w: tensor<3x3x5xT>, %y: tensor<1x10x5xT>, %d: tensor<4x3xT>, %z: tensor<1x20x3xT>) -> (tensor<1x10x5xT>, tensor<1x20x3xT>) {
  %c = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}
    ins(%x, %w : tensor<1x23x3xT>, tensor<3x3x5xT>) outs(%y : tensor<1x10x5xT>) -> tensor<1x10x5xT>
  %e = linalg.depthwise_conv_1d_nwc_wc ins(%x, %d : tensor<1x23x3xT>, tensor<4x3xT>) outs(%z : tensor<1x20x3xT>) -> tensor<1x20x3xT>
  func.return %c, %e : tensor<1x10x5xT>, tensor<1x20x3xT>
}
