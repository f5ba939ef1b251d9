/* log, log2 and log1p of f32, within 4 ulp. */
#ifndef LUS_LOG_H
#define LUS_LOG_H

#include "polynomial.h"

/* log(x) = exponent log(2) + rest, for a finite x > 0. */
typedef struct { lus_vf32 exponent, rest; } lus_log_parts;

LUS_INLINE lus_log_parts lus_log_split(lus_vf32 x) {
  const uint32_t root_half = 0x3f3504f3u, one = 0x3f800000u, rounder = 0x4b400000u;
  lus_vi32 subnormal = LUS_BELOW(x, 0x1p-126f);
  lus_vu32 bits = lus_vf32_bits(lus_vf32_select(subnormal, x * 0x1p23f, x)) + (one - root_half);
  lus_vf32 bias = lus_vf32_select(subnormal, lus_vf32_splat(LUS_ROUNDER + 150.0f),
                                  lus_vf32_splat(LUS_ROUNDER + 127.0f));
  lus_vf32 f = lus_vf32_from_bits((bits & 0x7fffffu) + root_half) - 1.0f;
  lus_vf32 p = LUS_HORNER(lus_vf32_splat(-0.076219074f), f, 0.12908173f);
  p = LUS_HORNER(LUS_HORNER(p, f, -0.13244839f), f, 0.14181265f);
  p = LUS_HORNER(LUS_HORNER(p, f, -0.16608757f), f, 0.20001999f);
  p = LUS_HORNER(LUS_HORNER(p, f, -0.250016f), f, 0.33333325f);
  lus_log_parts parts;
  parts.exponent = lus_vf32_from_bits((bits >> 23) + rounder) - bias;
  parts.rest = lus_vf32_fma(LUS_HORNER(p, f, -0.49999988f), f * f, f);
  return parts;
}

/* y where x is finite and above zero, and what any logarithm of x is elsewhere. */
LUS_INLINE lus_vf32 lus_log_edges(lus_vf32 x, lus_vf32 y) {
  y = lus_vf32_select(LUS_BELOW(x, INFINITY), y, x);
  y = lus_vf32_select(LUS_EQUALS(x, 0.0f), lus_vf32_splat(-INFINITY), y);
  return lus_vf32_select(LUS_BELOW(x, 0.0f), lus_vf32_splat(NAN), y);
}

LUS_INLINE lus_vf32 lus_vf32_log(lus_vf32 x) {
  lus_log_parts parts = lus_log_split(x);
  lus_vf32 low = LUS_ADD_MULTIPLE(parts.exponent, 0x1.0bfbe8p-15f, parts.rest);
  return lus_log_edges(x, LUS_ADD_MULTIPLE(parts.exponent, 0x1.62ep-1f, low));
}

LUS_INLINE lus_vf32 lus_vf32_log2(lus_vf32 x) {
  lus_log_parts parts = lus_log_split(x);
  return lus_log_edges(x, LUS_ADD_MULTIPLE(parts.rest, 1.44269504f, parts.exponent));
}

/* The logarithm of the rounded sum, and a first-order term for what the rounding lost. */
LUS_INLINE lus_vf32 lus_vf32_log1p(lus_vf32 x) {
  lus_vf32 sum = x + 1.0f, y = lus_vf32_log(sum), lost = lus_vf32_div(x - (sum - 1.0f), sum);
  y = lus_vf32_select(lus_vf32_eq(lost, lost), y + lost, y);
  return lus_vf32_select(LUS_EQUALS(sum, 1.0f), x, y);
}

LUS_SCALAR_FORM(log)
LUS_SCALAR_FORM(log2)
LUS_SCALAR_FORM(log1p)

#endif
