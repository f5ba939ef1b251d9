/* exp, expm1, tanh and sigmoid of f32, within 4 ulp. */
#ifndef LUS_EXP_H
#define LUS_EXP_H

#include "polynomial.h"

/* x = n log(2) + r. The low bits of `rounded` are the exponent field of 2^n. */
#define LUS_EXPONENT_ROUNDER (LUS_ROUNDER + 127.0f)
typedef struct { lus_vf32 rounded, n, r; } lus_exp_parts;

LUS_INLINE lus_exp_parts lus_exp_split(lus_vf32 x, float lowest, float highest) {
  lus_exp_parts parts;
  x = lus_vf32_at_least(lus_vf32_at_most(x, lus_vf32_splat(highest)), lus_vf32_splat(lowest));
  parts.rounded = LUS_HORNER(x, lus_vf32_splat(1.44269504f), LUS_EXPONENT_ROUNDER);
  parts.n = parts.rounded - LUS_EXPONENT_ROUNDER;
  parts.r = LUS_ADD_MULTIPLE(parts.n, -0x1.0bfbe8p-15f, LUS_ADD_MULTIPLE(parts.n, -0x1.62ep-1f, x));
  return parts;
}

/* 2^n, for -127 < n <= 128. */
LUS_INLINE lus_vf32 lus_exp_power(lus_vf32 rounded) {
  return lus_vf32_from_bits(lus_vf32_bits(rounded) << 23);
}

/* exp(r) - 1. */
LUS_INLINE lus_vf32 lus_exp_fraction(lus_vf32 r) {
  lus_vf32 r2 = r * r;
  lus_vf32 low = LUS_HORNER(r, lus_vf32_splat(0.16666546f), 0.49999997f);
  lus_vf32 high = LUS_HORNER(r, lus_vf32_splat(0.008366277f), 0.041667435f);
  high = LUS_ADD_MULTIPLE(r2, 0.0013870724f, high);
  return lus_vf32_fma(lus_vf32_fma(high, r2, low), r2, r);
}

LUS_INLINE lus_vf32 lus_vf32_exp(lus_vf32 x) {
  lus_exp_parts parts = lus_exp_split(x, -104.0f, 89.0f);
  lus_vf32 y = lus_exp_fraction(parts.r) + 1.0f;
#if LUS_X86 == 64
  LUS_X86_OP("scalefps", y, y, parts.n);
  return y;
#else
  /* In two halves, since 2^n itself may be out of range. */
  lus_vu32 fields = lus_vf32_bits(parts.rounded) + 127u, half = fields >> 1;
  return y * lus_vf32_from_bits(half << 23) * lus_vf32_from_bits((fields - half) << 23);
#endif
}

LUS_INLINE lus_vf32 lus_vf32_expm1(lus_vf32 x) {
  /* Split as exp does it, so that both share one polynomial. */
  x = lus_vf32_at_least(x, lus_vf32_splat(-20.0f));
  lus_exp_parts parts = lus_exp_split(x, -104.0f, 89.0f);
  lus_vf32 power = lus_exp_power(parts.rounded);
  lus_vf32 small = lus_vf32_fma(lus_exp_fraction(parts.r), power, power - 1.0f);
  return lus_vf32_select(LUS_ABOVE(x, 20.0f), lus_vf32_exp(x), lus_vf32_copysign(small, x));
}

/* A recurrent layer waits for each of the next two in turn, so they are built for latency. */

/* |x| = n log(2) / 2 + r. The addition formula joins a short polynomial for tanh(r) to
   tanh(n log(2) / 2), which is (2^n - 1) / (2^n + 1). The sign goes in while the polynomial runs. */
LUS_INLINE lus_vf32 lus_vf32_tanh(lus_vf32 x) {
  lus_vf32 a = lus_vf32_at_most(lus_vf32_abs(x), lus_vf32_splat(10.0f));
  lus_vf32 rounded = LUS_HORNER(a, lus_vf32_splat(2.88539008f), LUS_EXPONENT_ROUNDER);
  lus_vf32 r = LUS_ADD_MULTIPLE(rounded - LUS_EXPONENT_ROUNDER, -0.34657359f, a);
  lus_vf32 less = lus_exp_power(rounded) - 1.0f, more = lus_exp_power(rounded) + 1.0f;
  lus_vf32 r2 = r * r;
  lus_vf32 t = lus_vf32_fma(LUS_HORNER(r2, lus_vf32_splat(0.1311044f), -0.3333127f), r2 * r, r);
  lus_vu32 sign = lus_vf32_bits(x) & UINT32_C(0x80000000);
  lus_vf32 top = lus_vf32_fma(lus_vf32_from_bits(lus_vf32_bits(more) | sign), t,
                              lus_vf32_from_bits(lus_vf32_bits(less) | sign));
  return lus_vf32_div(top, lus_vf32_fma(less, t, more));
}

/* x = r - n log(2). It must divide anyway, so a Pade approximant is free:
   exp(r) = (even + r odd) / (even - r odd). */
LUS_INLINE lus_vf32 lus_vf32_sigmoid(lus_vf32 x) {
  x = lus_vf32_at_least(lus_vf32_at_most(x, lus_vf32_splat(30.0f)), lus_vf32_splat(-89.0f));
  lus_vf32 rounded = LUS_HORNER(x, lus_vf32_splat(-1.44269504f), LUS_EXPONENT_ROUNDER);
  lus_vf32 n = rounded - LUS_EXPONENT_ROUNDER;
#if LUS_FMA_BITS >= 32
  /* One step comes so near to r that the square need not wait for the second. */
  lus_vf32 rough = LUS_ADD_MULTIPLE(n, 0x1.62e43p-1f, x), r2 = rough * rough;
  lus_vf32 r = LUS_ADD_MULTIPLE(n, -0x1.05c61p-29f, rough);
#else
  lus_vf32 r = LUS_ADD_MULTIPLE(n, 0x1.0bfbe8p-15f, LUS_ADD_MULTIPLE(n, 0x1.62ep-1f, x)), r2 = r * r;
#endif
  lus_vf32 even = LUS_HORNER(r2, lus_vf32_splat(0.1f), 1.0f);
  lus_vf32 odd = LUS_HORNER(r2, lus_vf32_splat(0.008333333f), 0.5f);
  lus_vf32 top = lus_vf32_fma(r, odd, even);
  lus_vf32 bottom = lus_vf32_fma(lus_exp_power(rounded), lus_vf32_fma(-r, odd, even), top);
  return lus_vf32_div(top, bottom);
}

LUS_SCALAR_FORM(exp)
LUS_SCALAR_FORM(expm1)
LUS_SCALAR_FORM(tanh)
LUS_SCALAR_FORM(sigmoid)

#endif
