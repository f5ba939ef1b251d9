// A classifier that learns as it runs: softmax regression from two features to three classes.
//
//   lusc run samples/online_learning.mlir --input samples/data/online_learning.csv
//
// It predicts on every cycle. The weights are state, and take a gradient step only on the cycles
// that bring a label.

!features = tensor<3xf32>
!classes = tensor<3xf32>
!weights = tensor<3x3xf32>

lus.node @learner(%x: tensor<2xf32>, %labelled: i1, %label: index) -> (%p: !classes, %loss: f32)
    clock { lus.on_clock ((base, base, base on %labelled) -> (base, base on %labelled)) } {
  // A third feature that is always 1 gives each class a bias.
  %one = arith.constant dense<1.0> : tensor<1xf32>
  %features = tensor.concat dim(0) %x, %one : (tensor<2xf32>, tensor<1xf32>) -> !features

  %untrained = arith.constant dense<0.0> : !weights
  %w = lus.fby %untrained %next_w : !weights
  %logits = lus.composite "dot"(%w, %features) {spec = "cf,f->c"} : (!weights, !features) -> !classes
  %p = lus.composite "softmax"(%logits) {axis = 0} : (!classes) -> !classes

  %old_w = lus.when %labelled %w : !weights
  %example = lus.when %labelled %features : !features
  %guess = lus.when %labelled %p : !classes
  %new_w, %loss = func.call @descend(%old_w, %example, %guess, %label)
      : (!weights, !features, !classes, index) -> (!weights, f32)
  %same_w = lus.when not %labelled %w : !weights
  %next_w = lus.merge %labelled %new_w %same_w : !weights
  lus.yield(%p : !classes, %loss : f32)
}

// One step down the cross-entropy, whose gradient is (p - the label's one-hot vector) ⊗ features.
// A label that is no class is a fault, and stops the run.
func.func @descend(%w: !weights, %features: !features, %p: !classes, %label: index)
    -> (!weights, f32) {
  %one = arith.constant 1.0 : f32
  %likelihood = tensor.extract %p[%label] : !classes
  %log = math.log %likelihood : f32
  %loss = arith.negf %log : f32

  %shortfall = arith.subf %likelihood, %one : f32
  %error = tensor.insert %shortfall into %p[%label] : !classes
  %gradient = lus.composite "dot"(%error, %features) {spec = "c,f->cf"}
      : (!classes, !features) -> !weights
  %learning_rate = arith.constant dense<0.2> : !weights
  %step = arith.mulf %learning_rate, %gradient : !weights
  %new_w = arith.subf %w, %step : !weights
  return %new_w, %loss : !weights, f32
}
