/* erf of f32, within 4 ulp. */
#ifndef LUS_ERF_H
#define LUS_ERF_H

#include "exp.h"

LUS_INLINE lus_vf32 lus_vf32_erf(lus_vf32 x) {
  lus_vf32 a = lus_vf32_at_most(lus_vf32_abs(x), lus_vf32_splat(4.0f)), a2 = a * a, t = a - 1.0f;
  /* Below 1, erf(a) / a. */
  lus_vf32 p = LUS_HORNER(lus_vf32_splat(7.806903e-05f), a2, -0.0007997853f);
  p = LUS_HORNER(LUS_HORNER(p, a2, 0.005187162f), a2, -0.026853347f);
  p = LUS_HORNER(LUS_HORNER(LUS_HORNER(p, a2, 0.11283579f), a2, -0.37612626f), a2, 1.12837917f);
  /* Above 1, log(erfc(a)). */
  lus_vf32 q = LUS_HORNER(lus_vf32_splat(9.6969874e-05f), t, -0.0015061275f);
  q = LUS_HORNER(LUS_HORNER(q, t, 0.0094845295f), t, -0.041279294f);
  q = LUS_HORNER(LUS_HORNER(LUS_HORNER(q, t, -0.8431687f), t, -2.638963f), t, -1.8496056f);
  lus_vf32 y = lus_vf32_select(LUS_BELOW(a, 1.0f), p * a, 1.0f - lus_vf32_exp(q));
  return lus_vf32_copysign(y, x);
}

LUS_SCALAR_FORM(erf)

#endif
