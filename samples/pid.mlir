// A PID controller in a loop with the motor whose speed it holds. A cycle is 10 ms.
//
//   lusc run samples/pid.mlir --input samples/data/pid.csv

lus.node @speed_loop(%setpoint: f32, %load: f32) -> (%speed: f32, %drive: f32) {
  %kp = arith.constant 4.0 : f32
  %ki = arith.constant 0.25 : f32
  %kd = arith.constant 8.0 : f32
  %limit = arith.constant 2.0 : f32
  // Each instance needs the other's output. That is causal because the motor delays its inputs.
  %drive = lus.instance @pid(%setpoint, %speed, %kp, %ki, %kd, %limit)
      : (f32, f32, f32, f32, f32, f32) -> (f32)
  %speed = lus.instance @motor(%drive, %load) : (f32, f32) -> (f32)
  lus.yield(%speed : f32, %drive : f32)
}

// The gains are per tick, and the command stays within ±%limit.
lus.node @pid(%setpoint: f32, %measured: f32, %kp: f32, %ki: f32, %kd: f32, %limit: f32)
    -> (%command: f32) {
  %zero = arith.constant 0.0 : f32
  %error = arith.subf %setpoint, %measured : f32
  %p = arith.mulf %kp, %error : f32

  %stored = lus.fby %zero %kept : f32
  %growth = arith.mulf %ki, %error : f32
  %i = arith.addf %stored, %growth : f32

  // Differentiating the measurement, not the error, spares the motor a kick at each new setpoint.
  %previous = lus.fby %measured %measured : f32
  %fall = arith.subf %previous, %measured : f32
  %d = arith.mulf %kd, %fall : f32

  %pi = arith.addf %p, %i : f32
  %wanted = arith.addf %pi, %d : f32
  %lowest = arith.negf %limit : f32
  %capped = arith.minimumf %wanted, %limit : f32
  %command = arith.maximumf %capped, %lowest : f32

  // The integral stands still while the command saturates, so that it does not wind up.
  %saturated = arith.cmpf one, %command, %wanted : f32
  %kept = arith.select %saturated, %stored, %i : f32
  lus.yield(%command : f32)
}

// The torque lags behind the drive, and the speed behind what the load leaves of the torque.
lus.node @motor(%drive: f32, %load: f32) -> (%speed: f32) {
  %electrical = arith.constant 0.2 : f32
  %mechanical = arith.constant 0.05 : f32
  %torque = lus.instance @lag(%drive, %electrical) : (f32, f32) -> (f32)
  %net = arith.subf %torque, %load : f32
  %speed = lus.instance @lag(%net, %mechanical) : (f32, f32) -> (f32)
  lus.yield(%speed : f32)
}

// Closes the fraction %rate of the gap to %x on each tick.
lus.node @lag(%x: f32, %rate: f32) -> (%y: f32) {
  %zero = arith.constant 0.0 : f32
  %y = lus.fby %zero %next : f32
  %gap = arith.subf %x, %y : f32
  %step = arith.mulf %rate, %gap : f32
  %next = arith.addf %y, %step : f32
  lus.yield(%y : f32)
}
