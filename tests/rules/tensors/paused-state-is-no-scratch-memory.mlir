// in c: T F F T
// in x: [1,2,3] [4,5,6] [7,8,9] [0,0,0]
// out paused: [0,0,0] _ _ [1,2,3]
// out busy: _ [6,5,4,6,5,4] [9,8,7,9,8,7] _
#reverse = affine_map<(i) -> (2 - i)>
#same = affine_map<(i) -> (i)>
lus.node @main(%c: i1, %x: tensor<3xi32>) -> (%paused: tensor<3xi32>, %busy: tensor<6xi32>) {
  %zero = arith.constant dense<0> : tensor<3xi32>
  %on = lus.when %c %x : tensor<3xi32>
  %paused = lus.fby %zero %on : tensor<3xi32>
  %off = lus.when not %c %x : tensor<3xi32>
  %back = linalg.generic {indexing_maps = [#reverse, #same], iterator_types = ["parallel"]}
      ins(%off : tensor<3xi32>) outs(%zero : tensor<3xi32>) {
  ^bb0(%a: i32, %b: i32):
    linalg.yield %a : i32
  } -> tensor<3xi32>
  %busy = tensor.concat dim(0) %back, %back : (tensor<3xi32>, tensor<3xi32>) -> tensor<6xi32>
  lus.yield(%paused : tensor<3xi32>, %busy : tensor<6xi32>)
}
