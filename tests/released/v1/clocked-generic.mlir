"builtin.module"() ({
  "lus.node"() <{sym_name = "count", function_type = (i32) -> i32, input_labels = ["step"], output_labels = ["n"]}> ({
  ^bb0(%step: i32):
    %zero = "arith.constant"() <{value = 0 : i32}> {lus.static} : () -> i32
    %before = "lus.fby"(%zero, %n) : (i32, i32) -> i32
    %n = "arith.addi"(%before, %step) <{overflowFlags = #arith.overflow<none>}> : (i32, i32) -> i32
    "lus.yield"(%n) : (i32) -> ()
  }, {
  }) {lus.inputs_on = array<i64: 0>} : () -> ()
  "lus.node"() <{sym_name = "smooth", function_type = (f32) -> f32, input_labels = ["x"], output_labels = ["y"]}> ({
  ^bb0(%x: f32):
    %zero = "arith.constant"() <{value = 0.000000e+00 : f32}> {lus.static} : () -> f32
    %half = "arith.constant"() <{value = 5.000000e-01 : f32}> {lus.static} : () -> f32
    %last = "lus.pre"(%x) : (f32) -> f32
    %mean = "arith.addf"(%x, %last) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    %fed = "lus.arrow"(%x, %mean) : (f32, f32) -> f32
    %before = "lus.fby"(%zero, %y) : (f32, f32) -> f32
    %kept = "arith.mulf"(%half, %before) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    %y = "arith.addf"(%kept, %fed) <{fastmath = #arith.fastmath<none>}> : (f32, f32) -> f32
    "lus.yield"(%y) : (f32) -> ()
  }, {
  }) {lus.inputs_on = array<i64: 0>} : () -> ()
  "lus.node"() <{sym_name = "main", function_type = (f32, i1, i1) -> (f32, f32, i32, i32, tensor<3xi32>), input_labels = ["x", "c", "r"], output_labels = ["y", "held", "n", "m", "rows"], input_clocks = [#lus.clock<base>, #lus.clock<base>, #lus.clock<base>], output_clocks = [#lus.clock<base>, #lus.clock<base>, #lus.clock<base>, #lus.clock<base on input 1>, #lus.clock<base>]}> ({
  ^bb0(%x: f32, %c: i1, %r: i1):
    "lus.subclock"(%c) <{number = 1 : i64, within = 0 : i64}> : (i1) -> ()
    %taps = "lus.weights"() <{path = "taps.npy"}> {lus.static} : () -> tensor<200xf32>
    %silence = "arith.constant"() <{value = dense<0.000000e+00> : tensor<200xf32>}> {lus.static} : () -> tensor<200xf32>
    %recent = "lus.window"(%silence, %x) : (tensor<200xf32>, f32) -> tensor<200xf32>
    %fir = "lus.composite"(%recent, %taps) <{name = "dot", composite_attributes = {spec = "k,k->"}}> : (tensor<200xf32>, tensor<200xf32>) -> f32
    %y = "lus.instance"(%fir) <{callee = @smooth, argument_count = 1 : i64, inline}> {lus.results_on = array<i64: 0>} : (f32) -> f32
    %word = "lus.kperiodic"(%r) <{word = "0(0^3 11)"}> : (i1) -> i1
    %none = "arith.constant"() <{value = -1.000000e+00 : f32}> {lus.static} : () -> f32
    %picked = "lus.when"(%word, %x) : (i1, f32) -> f32
    %held = "lus.current"(%word, %none, %picked) : (i1, f32, f32) -> f32
    %one = "arith.constant"() <{value = 1 : i32}> {lus.static} : () -> i32
    %n = "lus.instance"(%one, %r) <{callee = @count, argument_count = 1 : i64}> {lus.results_on = array<i64: 0>} : (i32, i1) -> i32
    %slow = "lus.when"(%c, %n) : (i1, i32) -> i32
    %m = "lus.instance"(%slow) <{callee = @count, argument_count = 1 : i64}> {lus.on = 1 : i64, lus.results_on = array<i64: 1>} : (i32) -> i32
    %both = "lus.merge"(%c, %m, %one) : (i1, i32, i32) -> i32
    %zeros = "arith.constant"() <{value = dense<0> : tensor<3xi32>}> {lus.static} : () -> tensor<3xi32>
    %rows = "lus.window"(%zeros, %both) : (tensor<3xi32>, i32) -> tensor<3xi32>
    "lus.yield"(%y, %held, %n, %m, %rows) : (f32, f32, i32, i32, tensor<3xi32>) -> ()
  }, {
  }) {lus.inputs_on = array<i64: 0, 0, 0>} : () -> ()
}) : () -> ()
