// warning: uninitialized
// in c: T F F T F
// in x: 1 2 3 4 5
// in r: F F T F F
// out fby: 1 1 3 3 4
// out pre: 0 1 0 3 4
// out arrow: -1 2 -1 4 5
// out held: 1 1 -1 4 4
// out word: T F T F F
// out rows: [0,1] [1,2] [0,3] [3,4] [4,5]
lus.node @all(%c: i1, %x: i32) -> (i32, i32, i32, i32, i1, tensor<2xi32>) {
  %none = arith.constant -1 : i32
  %zeros = arith.constant dense<0> : tensor<2xi32>
  %fby = lus.fby %x %x : i32
  %pre = lus.pre %x : i32
  %arrow = lus.arrow %none %x : i32
  %s = lus.when %c %x : i32
  %held = lus.current %c %none %s : i32
  %word = lus.kperiodic "1(0)"
  %rows = lus.window %zeros %x : (tensor<2xi32>, i32) -> tensor<2xi32>
  lus.yield(%fby : i32, %pre : i32, %arrow : i32, %held : i32, %word : i1, %rows : tensor<2xi32>)
}
lus.node @main(%c: i1, %x: i32, %r: i1) -> (%fby: i32, %pre: i32, %arrow: i32, %held: i32, %word: i1, %rows: tensor<2xi32>) {
  %y:6 = lus.instance @all(%c, %x) every %r : (i1, i32) -> (i32, i32, i32, i32, i1, tensor<2xi32>)
  lus.yield(%y#0 : i32, %y#1 : i32, %y#2 : i32, %y#3 : i32, %y#4 : i1, %y#5 : tensor<2xi32>)
}
