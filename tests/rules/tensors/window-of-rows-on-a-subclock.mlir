// in c: T F T T
// in x: [1,2] _ [3,4] [5,6]
// out w: [[0,0],[1,2]] _ [[1,2],[3,4]] [[3,4],[5,6]]
lus.node @main(%c: i1, %x: tensor<2xi32>) -> (%w: tensor<2x2xi32>)
    clock { lus.on_clock ((base, base on %c) -> (base on %c)) } {
  %init = arith.constant dense<0> : tensor<2x2xi32>
  %w = lus.window %init %x : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  lus.yield(%w : tensor<2x2xi32>)
}
