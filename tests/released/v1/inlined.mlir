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
    %0 = arith.constant {lus.static} 0.000000e+00 : f32
    %last = lus.fby %0 %x : f32
    %mean = arith.addf %x, %last : f32
    %1 = arith.constant {lus.static} true
    %2 = arith.constant {lus.static} false
    %3 = lus.fby %1 %2 : i1
    %fed = arith.select %3, %x, %mean : f32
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
    %zero = arith.constant {lus.static} 0.000000e+00 : f32
    %half = arith.constant {lus.static} 5.000000e-01 : f32
    %0 = arith.constant {lus.static} 0.000000e+00 : f32
    %last = lus.fby %0 %fir : f32
    %mean = arith.addf %fir, %last : f32
    %1 = arith.constant {lus.static} true
    %2 = arith.constant {lus.static} false
    %3 = lus.fby %1 %2 : i1
    %fed = arith.select %3, %fir, %mean : f32
    %before = lus.fby %zero %y : f32
    %kept = arith.mulf %half, %before : f32
    %y = arith.addf %kept, %fed : f32
    %4 = arith.constant {lus.static} 0 : i32
    %5 = lus.fby %4 %6 every %r : i32
    %7 = arith.constant {lus.static} 1 : i32
    %8 = arith.addi %5, %7 : i32
    %9 = arith.constant {lus.static} 6 : i32
    %10 = arith.cmpi eq, %8, %9 : i32
    %11 = arith.constant {lus.static} 1 : i32
    %6 = arith.select %10, %11, %8 : i32
    %12 = arith.constant {lus.static} 4 : i32
    %13 = arith.subi %5, %12 : i32
    %14 = arith.constant {lus.static} 2 : i32
    %word = arith.cmpi ult, %13, %14 : i32
    %none = arith.constant {lus.static} -1.000000e+00 : f32
    %picked = lus.when %word %x : f32
    %15 = lus.fby %none %held : f32
    %16 = lus.when not %word %15 : f32
    %held = lus.merge %word %picked %16 : f32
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
