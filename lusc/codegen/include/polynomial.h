/* What the f32 math routines share. Their coefficients are minimax fits. */
#ifndef LUS_POLYNOMIAL_H
#define LUS_POLYNOMIAL_H

#include "vector.h"

/* a * b + c, where b, or c, is a scalar. */
#define LUS_ADD_MULTIPLE(a, b, c) lus_vf32_fma(a, lus_vf32_splat(b), c)
#define LUS_HORNER(a, b, c) lus_vf32_fma(a, b, lus_vf32_splat(c))

/* Comparisons with a scalar. */
#define LUS_BELOW(x, limit) lus_vf32_lt(x, lus_vf32_splat(limit))
#define LUS_ABOVE(x, limit) lus_vf32_lt(lus_vf32_splat(limit), x)
#define LUS_EQUALS(x, number) lus_vf32_eq(x, lus_vf32_splat(number))

/* Adding this rounds a small float to an integer, which the sum then holds in its low bits. */
#define LUS_ROUNDER 0x1.8p23f

/* lus_f32_NAME is one lane of lus_vf32_NAME, so the two give the same bits. */
#define LUS_SCALAR_FORM(name)                                 \
  LUS_INLINE float lus_f32_##name(float x) {                  \
    return LUS_LANE(lus_vf32_##name(lus_vf32_splat(x)), 0);   \
  }

#endif
