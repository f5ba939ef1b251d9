builtin.module {
  lus.node @count(%step: i32) -> (%n: i32) {
    %zero = arith.constant 0 : i32
    %before = lus.fby %zero %n : i32
    %n = arith.addi %before, %step : i32
    lus.yield(%n : i32)
  }
  lus.node @smooth(%x: f32) -> (%y: f32) {
    %zero = arith.constant 0.000000e+00 : f32
    %half = arith.constant 5.000000e-01 : f32
    %last = lus.pre %x : f32
    %mean = arith.addf %x, %last : f32
    %fed = lus.arrow %x %mean : f32
    %before = lus.fby %zero %y : f32
    %kept = arith.mulf %half, %before : f32
    %y = arith.addf %kept, %fed : f32
    lus.yield(%y : f32)
  }
  lus.node @main(%x: f32, %c: i1, %r: i1) -> (%y: f32, %held: f32, %n: i32, %m: i32, %rows: tensor<3xi32>) clock { lus.on_clock ((base, base, base) -> (base, base, base, base on %c, base)) } {
    %taps = lus.weights "taps.npy" : tensor<200xf32>
    %silence = arith.constant dense<0.000000e+00> : tensor<200xf32>
    %recent = lus.window %silence %x : (tensor<200xf32>, f32) -> tensor<200xf32>
    %fir = lus.composite "dot"(%recent, %taps) {spec = "k,k->"} : (tensor<200xf32>, tensor<200xf32>) -> f32
    %y = lus.instance inline @smooth(%fir) : (f32) -> f32
    %word = lus.kperiodic "0(0^3 11)" every %r
    %none = arith.constant -1.000000e+00 : f32
    %picked = lus.when %word %x : f32
    %held = lus.current %word %none %picked : f32
    %one = arith.constant 1 : i32
    %n = lus.instance @count(%one) every %r : (i32) -> i32
    %slow = lus.when %c %n : i32
    %m = lus.instance @count(%slow) : (i32) -> i32
    %both = lus.merge %c %m %one : i32
    %zeros = arith.constant dense<0> : tensor<3xi32>
    %rows = lus.window %zeros %both : (tensor<3xi32>, i32) -> tensor<3xi32>
    lus.yield(%y : f32, %held : f32, %n : i32, %m : i32, %rows : tensor<3xi32>)
  }
}
