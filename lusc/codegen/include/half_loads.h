/* Loads `count` 16-bit floats as a vector of f32, then zeros. */
#ifndef LUS_HALF_LOADS_H
#define LUS_HALF_LOADS_H

#include "half.h"
#include "half_lanes.h"
#include "integer_lanes.h"

LUS_INLINE lus_vf32 lus_vf32_load_bf16(const uint16_t *p, int count) {
  return lus_vbf16_to_f32(lus_vi32_load_i16((const int16_t *)p, count));
}

LUS_INLINE lus_vf32 lus_vf32_load_f16(const uint16_t *p, int count) {
#if LUS_X86 >= 32 && !defined(__SANITIZE_ADDRESS__)
  /* Every processor with AVX2 and FMA has this instruction. */
  if (count == LUS_VECTOR_BYTES / 4) {
    typedef struct __attribute__((may_alias)) { char bytes[LUS_VECTOR_BYTES / 2]; } Bytes;
    lus_vf32 v;
    __asm__("vcvtph2ps {%1, %0|%0, %1}" : "=v"(v) : "m"(*(const Bytes *)p));
    return v;
  }
#elif LUS_NEON
  if (count == 4) return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(p)));
#endif
  return lus_vf16_to_f32(lus_vi32_load_i16((const int16_t *)p, count));
}

#endif
