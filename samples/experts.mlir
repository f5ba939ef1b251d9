// A mixture of eight recurrent experts. A router picks one on each cycle, and only that one runs.
//
//   lusc run samples/experts.mlir --input x=samples/data/experts.npy
//
// The others have no tick: they do no work, and their states wait. benchmarks/experts.py times it.

lus.include "weights/random.mlir"

!input = tensor<32xf32>
!output = tensor<96xf32>
!weights = tensor<96x128xf32>

lus.node @experts(%x: !input) -> (%chosen: index, %y: !output) {
  %chosen = func.call @route(%x) : (!input) -> index

  // Each expert is on its own case of the carrier, and one merge takes the answer that is present.
  %c0 = arith.constant 0 : index
  %w0 = func.call @weights(%c0) : (index) -> !weights
  %x0 = lus.when %chosen = 0 %x : !input
  %y0 = lus.instance @expert(%x0, %w0) : (!input, !weights) -> (!output)
  %c1 = arith.constant 1 : index
  %w1 = func.call @weights(%c1) : (index) -> !weights
  %x1 = lus.when %chosen = 1 %x : !input
  %y1 = lus.instance @expert(%x1, %w1) : (!input, !weights) -> (!output)
  %c2 = arith.constant 2 : index
  %w2 = func.call @weights(%c2) : (index) -> !weights
  %x2 = lus.when %chosen = 2 %x : !input
  %y2 = lus.instance @expert(%x2, %w2) : (!input, !weights) -> (!output)
  %c3 = arith.constant 3 : index
  %w3 = func.call @weights(%c3) : (index) -> !weights
  %x3 = lus.when %chosen = 3 %x : !input
  %y3 = lus.instance @expert(%x3, %w3) : (!input, !weights) -> (!output)
  %c4 = arith.constant 4 : index
  %w4 = func.call @weights(%c4) : (index) -> !weights
  %x4 = lus.when %chosen = 4 %x : !input
  %y4 = lus.instance @expert(%x4, %w4) : (!input, !weights) -> (!output)
  %c5 = arith.constant 5 : index
  %w5 = func.call @weights(%c5) : (index) -> !weights
  %x5 = lus.when %chosen = 5 %x : !input
  %y5 = lus.instance @expert(%x5, %w5) : (!input, !weights) -> (!output)
  %c6 = arith.constant 6 : index
  %w6 = func.call @weights(%c6) : (index) -> !weights
  %x6 = lus.when %chosen = 6 %x : !input
  %y6 = lus.instance @expert(%x6, %w6) : (!input, !weights) -> (!output)
  %c7 = arith.constant 7 : index
  %w7 = func.call @weights(%c7) : (index) -> !weights
  %x7 = lus.when %chosen = 7 %x : !input
  %y7 = lus.instance @expert(%x7, %w7) : (!input, !weights) -> (!output)
  %y = lus.merge %chosen (0 -> %y0) (1 -> %y1) (2 -> %y2) (3 -> %y3)
                         (4 -> %y4) (5 -> %y5) (6 -> %y6) (7 -> %y7) : !output
  lus.yield(%chosen : index, %y : !output)
}

// h ← tanh(W [x, h])
lus.node @expert(%x: !input, %w: !weights) -> (%h: !output) {
  %zeros = arith.constant dense<0.0> : !output
  %last = lus.fby %zeros %h : !output
  %both = tensor.concat dim(0) %x, %last : (!input, !output) -> tensor<128xf32>
  %sum = lus.composite "dot"(%w, %both) {spec = "hk,k->h"} : (!weights, tensor<128xf32>) -> !output
  %h = math.tanh %sum : !output
  lus.yield(%h : !output)
}

// The expert with the highest score.
func.func @route(%x: !input) -> index {
  %first = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = arith.constant 8 : index
  %router = tensor.generate {
  ^element(%i: index, %j: index):
    %v = func.call @random_weight(%count, %i, %j) : (index, index, index) -> f32
    tensor.yield %v : f32
  } : tensor<8x32xf32>
  %scores = lus.composite "dot"(%router, %x) {spec = "ek,k->e"}
      : (tensor<8x32xf32>, !input) -> tensor<8xf32>

  %start = tensor.extract %scores[%first] : tensor<8xf32>
  %winner, %highest = scf.for %i = %one to %count step %one
      iter_args(%leader = %first, %best = %start) -> (index, f32) {
    %score = tensor.extract %scores[%i] : tensor<8xf32>
    %better = arith.cmpf ogt, %score, %best : f32
    %new_leader = arith.select %better, %i, %leader : index
    %new_best = arith.select %better, %score, %best : f32
    scf.yield %new_leader, %new_best : index, f32
  }
  return %winner : index
}

// Untrained.
func.func @weights(%seed: index) -> !weights {
  %w = tensor.generate {
  ^element(%i: index, %j: index):
    %v = func.call @random_weight(%seed, %i, %j) : (index, index, index) -> f32
    tensor.yield %v : f32
  } : !weights
  return %w : !weights
}
