/* Arithmetic that keeps its subnormal results whatever the processor's mode. A flushed result is
   zero, so only a zero that the operands do not explain is computed again, with flushing off. */
#ifndef LUS_UNFLUSHED_H
#define LUS_UNFLUSHED_H

#include "float_mode.h"

#if defined(__GNUC__) && defined(__SSE2__)
#define LUS_UNFLUSHED(name, T, operator, is_truly_zero)              \
  LUS_INLINE T name(T a, T b) {                                      \
    T result = a operator b;                                         \
    if (__builtin_expect(result == 0 && !(is_truly_zero), 0)) {      \
      lus_float_mode mode = lus_float_mode_enter(0);                 \
      LUS_PIN(a);                                                    \
      result = a operator b;                                         \
      LUS_PIN(result);                                               \
      lus_float_mode_leave(mode);                                    \
    }                                                                \
    return result;                                                   \
  }
#else
#define LUS_UNFLUSHED(name, T, operator, is_truly_zero) \
  LUS_INLINE T name(T a, T b) { return a operator b; }
#endif

LUS_UNFLUSHED(lus_f32_unflushed_add, float, +, a == -b)
LUS_UNFLUSHED(lus_f32_unflushed_sub, float, -, a == b)
LUS_UNFLUSHED(lus_f32_unflushed_mul, float, *, a == 0 || b == 0)
LUS_UNFLUSHED(lus_f64_unflushed_add, double, +, a == -b)
LUS_UNFLUSHED(lus_f64_unflushed_sub, double, -, a == b)
LUS_UNFLUSHED(lus_f64_unflushed_mul, double, *, a == 0 || b == 0)

#endif
