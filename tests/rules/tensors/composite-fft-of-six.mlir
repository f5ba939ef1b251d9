// in x: [1,2,3,4,5,6]
// out f: [[21,0],[-3,5.196152],[-3,1.732051],[-3,0]]
// out y: [1,2,3,4,5,6]
lus.node @main(%x: tensor<6xf32>) -> (%f: tensor<4xcomplex<f32>>, %y: tensor<6xf32>) {
  %f = lus.composite "rfft"(%x) : (tensor<6xf32>) -> tensor<4xcomplex<f32>>
  %y = lus.composite "irfft"(%f) : (tensor<4xcomplex<f32>>) -> tensor<6xf32>
  lus.yield(%f : tensor<4xcomplex<f32>>, %y : tensor<6xf32>)
}
