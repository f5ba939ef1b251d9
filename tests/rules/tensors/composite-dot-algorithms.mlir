// x is 1 + 2^-9: bf16 rounds it to 1, tf32 keeps it, and bf16 x3 drops only the 2^-18 term.
// tolerance: 1e-7
// in x: [1.001953125]
// out bf16: 1
// out x3: 1.00390625
// out x6: 1.003910064697265625
// out tf32: 1.003910064697265625
lus.node @main(%x: tensor<1xf32>) -> (%bf16: f32, %x3: f32, %x6: f32, %tf32: f32) {
  %a = lus.composite "dot"(%x, %x) {spec = "k,k->", algorithm = "bf16_bf16_f32"} : (tensor<1xf32>, tensor<1xf32>) -> f32
  %b = lus.composite "dot"(%x, %x) {spec = "k,k->", algorithm = "bf16_bf16_f32_x3"} : (tensor<1xf32>, tensor<1xf32>) -> f32
  %c = lus.composite "dot"(%x, %x) {spec = "k,k->", algorithm = "bf16_bf16_f32_x6"} : (tensor<1xf32>, tensor<1xf32>) -> f32
  %d = lus.composite "dot"(%x, %x) {spec = "k,k->", algorithm = "tf32_tf32_f32"} : (tensor<1xf32>, tensor<1xf32>) -> f32
  lus.yield(%a : f32, %b : f32, %c : f32, %d : f32)
}
