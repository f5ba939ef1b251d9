// A PID controller in a loop with the motor whose speed it holds. A cycle is 10 ms.
//
//   lusc run samples/pid.mlir --input samples/data/pid.csv

lus.include "std:control"

lus.node @speed_loop(%setpoint: f32, %load: f32) -> (%speed: f32, %drive: f32) {
  // Each instance needs the other's output. That is causal because the motor delays its inputs.
  %drive = lus.instance @pid(%setpoint, %speed)
      {kp = 4.0, ki = 25.0, kd = 0.08, dt = 0.01, low = -2.0, high = 2.0} : (f32, f32) -> (f32)
  %speed = lus.instance @motor(%drive, %load) : (f32, f32) -> (f32)
  lus.yield(%speed : f32, %drive : f32)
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
