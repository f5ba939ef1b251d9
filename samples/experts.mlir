// A mixture of eight recurrent experts. A router picks one on each cycle, and only that one runs.
//
//   lusc run samples/experts.mlir --input x=samples/data/experts.npy
//
// The others have no tick: they do no work, and their states wait. benchmarks/experts.py times it.

lus.include "parts.mlir"

!input = tensor<32xf32>
!output = tensor<96xf32>
!weights = tensor<96x128xf32>

lus.node @experts(%x: !input) -> (%chosen: index, %y: !output) {
  %chosen = func.call @route(%x) : (!input) -> index

  // Each link of the chain answers if it is chosen, and else passes on what it was given.
  %none = arith.constant dense<0.0> : !output
  %c0 = arith.constant 0 : index
  %w0 = func.call @weights(%c0) : (index) -> !weights
  %y0 = lus.instance @if_chosen(%chosen, %c0, %w0, %x, %none) : (index, index, !weights, !input, !output) -> (!output)
  %c1 = arith.constant 1 : index
  %w1 = func.call @weights(%c1) : (index) -> !weights
  %y1 = lus.instance @if_chosen(%chosen, %c1, %w1, %x, %y0) : (index, index, !weights, !input, !output) -> (!output)
  %c2 = arith.constant 2 : index
  %w2 = func.call @weights(%c2) : (index) -> !weights
  %y2 = lus.instance @if_chosen(%chosen, %c2, %w2, %x, %y1) : (index, index, !weights, !input, !output) -> (!output)
  %c3 = arith.constant 3 : index
  %w3 = func.call @weights(%c3) : (index) -> !weights
  %y3 = lus.instance @if_chosen(%chosen, %c3, %w3, %x, %y2) : (index, index, !weights, !input, !output) -> (!output)
  %c4 = arith.constant 4 : index
  %w4 = func.call @weights(%c4) : (index) -> !weights
  %y4 = lus.instance @if_chosen(%chosen, %c4, %w4, %x, %y3) : (index, index, !weights, !input, !output) -> (!output)
  %c5 = arith.constant 5 : index
  %w5 = func.call @weights(%c5) : (index) -> !weights
  %y5 = lus.instance @if_chosen(%chosen, %c5, %w5, %x, %y4) : (index, index, !weights, !input, !output) -> (!output)
  %c6 = arith.constant 6 : index
  %w6 = func.call @weights(%c6) : (index) -> !weights
  %y6 = lus.instance @if_chosen(%chosen, %c6, %w6, %x, %y5) : (index, index, !weights, !input, !output) -> (!output)
  %c7 = arith.constant 7 : index
  %w7 = func.call @weights(%c7) : (index) -> !weights
  %y = lus.instance @if_chosen(%chosen, %c7, %w7, %x, %y6) : (index, index, !weights, !input, !output) -> (!output)
  lus.yield(%chosen : index, %y : !output)
}

lus.node @if_chosen(%chosen: index, %number: index, %w: !weights, %x: !input, %otherwise: !output)
    -> (%y: !output) {
  %mine = arith.cmpi eq, %chosen, %number : index
  %my_x = lus.when %mine %x : !input
  %my_w = lus.when %mine %w : !weights
  %answer = lus.instance @expert(%my_x, %my_w) : (!input, !weights) -> (!output)
  %passed = lus.when not %mine %otherwise : !output
  %y = lus.merge %mine %answer %passed : !output
  lus.yield(%y : !output)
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
