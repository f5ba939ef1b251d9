builtin.module {
  lus.node @count(%step: i32) -> (%n: i32) attributes {lus.inputs_on = array<i64: 0>} {
    %zero = arith.constant {lus.static} 0 : i32
    %before = lus.fby %zero %n : i32
    %n = arith.addi %before, %step : i32
    lus.yield(%n : i32)
  }
  lus.node @smooth(%x: f32) -> (%y: f32) attributes {lus.inputs_on = array<i64: 0>} {
    %zero = arith.constant {lus.static} 0.000000e+00 : f32
    %half = arith.constant {lus.static} 5.000000e-01 : f32
    %last = lus.pre %x : f32
    %mean = arith.addf %x, %last : f32
    %fed = lus.arrow %x %mean : f32
    %before = lus.fby %zero %y : f32
    %kept = arith.mulf %half, %before : f32
    %y = arith.addf %kept, %fed : f32
    lus.yield(%y : f32)
  }
  lus.node @main(%x: f32, %c: i1, %r: i1) -> (%y: f32, %held: f32, %n: i32, %m: i32, %rows: tensor<3xi32>) clock { lus.on_clock ((base, base, base) -> (base, base, base, base on %c, base)) } attributes {lus.inputs_on = array<i64: 0, 0, 0>} {
    lus.subclock 1 is 0 on %c
    %taps = lus.weights "taps.npy" {lus.static} : tensor<200xf32>
    %silence = arith.constant {lus.static} dense<0.000000e+00> : tensor<200xf32>
    %recent = lus.window %silence %x : (tensor<200xf32>, f32) -> tensor<200xf32>
    %fir = lus.composite "dot"(%recent, %taps) {spec = "k,k->"} : (tensor<200xf32>, tensor<200xf32>) -> f32
    %y = lus.instance inline @smooth(%fir) {lus.results_on = array<i64: 0>} : (f32) -> f32
    %word = lus.kperiodic "0(0^3 11)" every %r
    %none = arith.constant {lus.static} -1.000000e+00 : f32
    %picked = lus.when %word %x : f32
    %held = lus.current %word %none %picked : f32
    %one = arith.constant {lus.static} 1 : i32
    %n = lus.instance @count(%one) every %r {lus.results_on = array<i64: 0>} : (i32) -> i32
    %slow = lus.when %c %n : i32
    %m = lus.instance @count(%slow) {lus.on = 1 : i64, lus.results_on = array<i64: 1>} : (i32) -> i32
    %both = lus.merge %c %m %one : i32
    %zeros = arith.constant {lus.static} dense<0> : tensor<3xi32>
    %rows = lus.window %zeros %both : (tensor<3xi32>, i32) -> tensor<3xi32>
    lus.yield(%y : f32, %held : f32, %n : i32, %m : i32, %rows : tensor<3xi32>)
  }
}
