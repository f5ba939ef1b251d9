/* exp, expm1, tanh and sigmoid of f32, within 4 ulp. */
#ifndef LUS_EXP_H
#define LUS_EXP_H

#include "polynomial.h"

/* exp(x) = 2^n (1 + fraction), where rounded = n + LUS_ROUNDER. */
typedef struct { lus_vf32 rounded, fraction; } lus_exp_parts;

LUS_INLINE lus_exp_parts lus_exp_split(lus_vf32 x) {
  lus_exp_parts parts;
  parts.rounded = LUS_HORNER(x, lus_vf32_splat(1.44269504f), LUS_ROUNDER);
  lus_vf32 n = parts.rounded - LUS_ROUNDER;
  lus_vf32 r = LUS_ADD_MULTIPLE(n, -0x1.0bfbe8p-15f, LUS_ADD_MULTIPLE(n, -0x1.62ep-1f, x));
  /* Two short chains, since a recurrent layer waits for this result. */
  lus_vf32 r2 = r * r;
  lus_vf32 low = LUS_HORNER(r, lus_vf32_splat(0.16666546f), 0.49999997f);
  lus_vf32 high = LUS_HORNER(r, lus_vf32_splat(0.008366277f), 0.041667435f);
  high = LUS_ADD_MULTIPLE(r2, 0.0013870724f, high);
  parts.fraction = lus_vf32_fma(lus_vf32_fma(high, r2, low), r2, r);
  return parts;
}

/* 2^n, for an n that is a normal float's exponent, in the low bits. */
LUS_INLINE lus_vf32 lus_exp_power(lus_vu32 n) { return lus_vf32_from_bits((n + 127u) << 23); }

/* x 2^n, which may overflow or underflow. */
LUS_INLINE lus_vf32 lus_exp_scale(lus_vf32 x, lus_vf32 rounded) {
#if LUS_X86 == 64
  lus_vf32 scaled;
  LUS_X86_OP("scalefps", scaled, x, rounded - LUS_ROUNDER);
  return scaled;
#else
  lus_vu32 n = lus_vf32_bits(rounded), half = n >> 1;
  return x * lus_exp_power(half) * lus_exp_power(n - half);
#endif
}

LUS_INLINE lus_vf32 lus_vf32_exp(lus_vf32 x) {
  x = lus_vf32_at_least(lus_vf32_at_most(x, lus_vf32_splat(89.0f)), lus_vf32_splat(-104.0f));
  lus_exp_parts parts = lus_exp_split(x);
  return lus_exp_scale(parts.fraction + 1.0f, parts.rounded);
}

/* expm1 for |x| < 87. */
LUS_INLINE lus_vf32 lus_expm1_near(lus_vf32 x) {
  lus_exp_parts parts = lus_exp_split(x);
  lus_vf32 power = lus_exp_power(lus_vf32_bits(parts.rounded));
  return lus_vf32_fma(parts.fraction, power, power - 1.0f);
}

LUS_INLINE lus_vf32 lus_vf32_expm1(lus_vf32 x) {
  lus_vf32 small = lus_expm1_near(lus_vf32_at_least(x, lus_vf32_splat(-20.0f)));
  return lus_vf32_select(x > 20.0f, lus_vf32_exp(x), lus_vf32_copysign(small, x));
}

LUS_INLINE lus_vf32 lus_vf32_tanh(lus_vf32 x) {
  lus_vf32 t = lus_expm1_near(lus_vf32_at_most(lus_vf32_abs(x + x), lus_vf32_splat(20.0f)));
  return lus_vf32_copysign(t / (t + 2.0f), x);
}

LUS_INLINE lus_vf32 lus_vf32_sigmoid(lus_vf32 x) { return 1.0f / (lus_vf32_exp(-x) + 1.0f); }

LUS_SCALAR_FORM(exp)
LUS_SCALAR_FORM(expm1)
LUS_SCALAR_FORM(tanh)
LUS_SCALAR_FORM(sigmoid)

#endif
