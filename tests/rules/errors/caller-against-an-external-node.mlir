// error: clock-mismatch
lus.node @lstm(%x:tensor<1x40xf32>,%out: i1) -> (%y:tensor<1x4xf32>)
     clock { lus.on_clock ((base,base) -> (base on %out)) }
lus.node @main(%x: tensor<1x40xf32>, %out: i1, %bias: tensor<1x4xf32>) -> (tensor<1x4xf32>)
    clock { lus.on_clock ((base, base, base) -> (base on %out)) } {
  %y = lus.instance @lstm(%x, %out) : (tensor<1x40xf32>, i1) -> (tensor<1x4xf32>)
  %z = arith.addf %y, %bias : tensor<1x4xf32>  // here
  lus.yield(%z : tensor<1x4xf32>)
}
