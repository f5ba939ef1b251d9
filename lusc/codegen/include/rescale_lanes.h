/* The roundings of `requantize` in vectors, with the bits of rescale.h. */
#ifndef LUS_RESCALE_LANES_H
#define LUS_RESCALE_LANES_H

#include "vector.h"

LUS_INLINE lus_vi32 lus_vi32_rescale_float(lus_vi32 x, lus_vf32 scale) {
  lus_vf32 scaled = __builtin_convertvector(x, lus_vf32) * scale;
  scaled = lus_vf32_at_least(scaled, lus_vf32_splat(-1048576.0f));
  scaled = lus_vf32_at_most(scaled, lus_vf32_splat(1048575.0f));
  return (lus_vi32)(scaled + 12582912.0f) - 0x4B400000;
}

#endif
