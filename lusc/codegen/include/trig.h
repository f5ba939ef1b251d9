/* sin, cos, atan and atan2 of f32, within 4 ulp. */
#ifndef LUS_TRIG_H
#define LUS_TRIG_H

#include "polynomial.h"

/* sin(x + quarters pi/2), for 0 <= x <= LUS_SIN_LIMIT. */
#define LUS_SIN_LIMIT 12000.0f
LUS_INLINE lus_vf32 lus_sin_near(lus_vf32 x, uint32_t quarters) {
  lus_vf32 rounded = LUS_HORNER(x, lus_vf32_splat(0.636619772f), LUS_ROUNDER);
  lus_vf32 n = rounded - LUS_ROUNDER;
  /* pi/2 in pieces short enough for their products with n to be exact. */
  lus_vf32 r = LUS_ADD_MULTIPLE(n, -0x1.fb4p-12f, LUS_ADD_MULTIPLE(n, -0x1.92p0f, x));
  r = LUS_ADD_MULTIPLE(n, -0x1.68c234p-39f, LUS_ADD_MULTIPLE(n, -0x1.444p-24f, r));
  lus_vf32 r2 = r * r;
  lus_vf32 sine = LUS_HORNER(lus_vf32_splat(-0.00019507846f), r2, 0.008332106f);
  sine = lus_vf32_fma(LUS_HORNER(sine, r2, -0.16666654f), r2 * r, r);
  lus_vf32 cosine = LUS_HORNER(lus_vf32_splat(2.4432107e-05f), r2, -0.0013887308f);
  cosine = LUS_HORNER(LUS_HORNER(LUS_HORNER(cosine, r2, 0.041666646f), r2, -0.5f), r2, 1.0f);
  lus_vu32 quadrant = lus_vf32_bits(rounded) + quarters;
  lus_vf32 y = lus_vf32_select((quadrant & 1u) == 0u, sine, cosine);
  return lus_vf32_from_bits(lus_vf32_bits(y) ^ ((quadrant & 2u) << 30));
}

/* Leaves the rare lanes beyond the limit to the C library. */
LUS_INLINE lus_vf32 lus_sin_far(lus_vf32 x, lus_vf32 y, float (*exact)(float)) {
  if (lus_vi32_sum(LUS_ABOVE(lus_vf32_abs(x), LUS_SIN_LIMIT))) {
    for (int i = 0; i < LUS_LANES(float); i++) {
      if (fabsf(LUS_LANE(x, i)) > LUS_SIN_LIMIT) LUS_LANE(y, i) = exact(LUS_LANE(x, i));
    }
  }
  return y;
}

LUS_INLINE lus_vf32 lus_vf32_sin(lus_vf32 x) {
  lus_vu32 y = lus_vf32_bits(lus_sin_near(lus_vf32_abs(x), 0));
  return lus_sin_far(x, lus_vf32_from_bits(y ^ (lus_vf32_bits(x) & 0x80000000u)), sinf);
}

LUS_INLINE lus_vf32 lus_vf32_cos(lus_vf32 x) {
  return lus_sin_far(x, lus_sin_near(lus_vf32_abs(x), 1), cosf);
}

LUS_INLINE lus_vf32 lus_vf32_atan2(lus_vf32 y, lus_vf32 x) {
  lus_vf32 ay = lus_vf32_abs(y), ax = lus_vf32_abs(x);
  lus_vi32 steep = lus_vf32_lt(ax, ay);
  lus_vf32 r = lus_vf32_div(lus_vf32_select(steep, ax, ay), lus_vf32_select(steep, ay, ax));
  /* Two infinities lie on the diagonal, and two zeros on the axis. */
  lus_vf32 even = lus_vf32_select(LUS_EQUALS(ax, 0.0f), ax, lus_vf32_splat(1.0f));
  r = lus_vf32_select(lus_vf32_eq(ay, ax), even, r);
  lus_vf32 r2 = r * r;
  lus_vf32 p = LUS_HORNER(lus_vf32_splat(0.0029203598f), r2, -0.01636652f);
  p = LUS_HORNER(LUS_HORNER(p, r2, 0.043209426f), r2, -0.075519934f);
  p = LUS_HORNER(LUS_HORNER(p, r2, 0.10665893f), r2, -0.14211024f);
  p = LUS_HORNER(LUS_HORNER(p, r2, 0.19993769f), r2, -0.33333153f);
  lus_vf32 angle = lus_vf32_fma(p, r2 * r, r);
  angle = lus_vf32_select(steep, 1.57079633f - angle, angle);
  angle = lus_vf32_select(lus_vf32_bits(x) >> 31 != 0u, 3.14159265f - angle, angle);
  return lus_vf32_copysign(angle, y);
}

LUS_INLINE lus_vf32 lus_vf32_atan(lus_vf32 x) { return lus_vf32_atan2(x, lus_vf32_splat(1.0f)); }

LUS_INLINE float lus_f32_atan2(float y, float x) {
  return LUS_LANE(lus_vf32_atan2(lus_vf32_splat(y), lus_vf32_splat(x)), 0);
}
LUS_SCALAR_FORM(sin)
LUS_SCALAR_FORM(cos)
LUS_SCALAR_FORM(atan)

#endif
