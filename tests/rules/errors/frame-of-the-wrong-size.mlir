// error: type
lus.node @vad(%x: tensor<1x576xf32>) -> (f32)
lus.node @main(%x: tensor<1x512xf32>) -> (f32) {
  %y = lus.instance @vad(%x) : (tensor<1x512xf32>) -> (f32)  // here
  lus.yield(%y : f32)
}
