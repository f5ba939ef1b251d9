/* Helium's instructions on integers, for which C has no operator or GCC finds none.
   <arm_mve.h> is avoided: GCC 12 moves its predicates and its pointers through other registers.
   Part of a vector is moved under a loop's tail predicate, since Clang cannot be told that
   assembly changes P0. The lanes past the count load as zero, and their memory is not touched. */
#ifndef LUS_HELIUM_H
#define LUS_HELIUM_H

#include "vector.h"

#define LUS_MEMORY(p, bytes) (*(char(*)[bytes])(uintptr_t)(p))

/* Narrow elements from and to lanes of 32 bits. These forms take only a low register. */
#define LUS_NARROW_MOVES(name, T, size)                                                       \
  LUS_INLINE lus_vi32 lus_load_##name(const T *p, int lanes) {                                \
    lus_vi32 v;                                                                               \
    if (lanes == 4)                                                                           \
      __asm__("vldr" size ".s32 %q0, [%1]" : "=w"(v) : "l"(p), "m"(LUS_MEMORY(p, 4 * sizeof(T)))); \
    else                                                                                      \
      __asm__ __volatile__("dlstp.32 lr, %2\n vldr" size ".s32 %q0, [%1]\n lctp"              \
                           : "=w"(v) : "l"(p), "r"(lanes) : "lr", "memory");                  \
    return v;                                                                                 \
  }                                                                                           \
  LUS_INLINE void lus_store_##name(T *p, lus_vi32 v, int lanes) {                             \
    if (lanes == 4)                                                                           \
      __asm__("vstr" size ".32 %q1, [%2]" : "=m"(LUS_MEMORY(p, 4 * sizeof(T))) : "w"(v), "l"(p)); \
    else                                                                                      \
      __asm__ __volatile__("dlstp.32 lr, %2\n vstr" size ".32 %q0, [%1]\n lctp"               \
                           : : "w"(v), "l"(p), "r"(lanes) : "lr", "memory");                  \
  }                                                                                           \
  /* Eight elements, from the lanes of `even` and `odd` by turns. */                          \
  LUS_INLINE void lus_store_alternate_##name(T *p, lus_vi32 even, lus_vi32 odd) {             \
    __asm__("vmovnt.i32 %q1, %q2\n vstr" size ".16 %q1, [%3]"                                 \
            : "=m"(LUS_MEMORY(p, 8 * sizeof(T))), "+w"(even) : "w"(odd), "l"(p));             \
  }
LUS_NARROW_MOVES(i8, int8_t, "b")
LUS_NARROW_MOVES(i16, int16_t, "h")

/* Like lus_store_alternate_i8, after adding a zero point and clamping to all that a byte holds. */
LUS_INLINE void lus_store_saturated(int8_t *p, lus_vi32 even, lus_vi32 odd, int32_t zero_point) {
  __asm__("vqmovnb.s32 %q1, %q1\n vqmovnt.s32 %q1, %q2\n vqadd.s16 %q1, %q1, %4\n"
          "vqmovnb.s16 %q1, %q1\n vstrb.16 %q1, [%3]"
          : "=m"(LUS_MEMORY(p, 8)), "+&w"(even) : "w"(odd), "l"(p), "r"(zero_point));
}

/* Elements that are `stride` apart. */
#define LUS_STRIDED_MOVES(name, V, T, load, store)                                            \
  LUS_INLINE V lus_gather_##name(const T *p, int32_t stride, int lanes) {                     \
    V v;                                                                                      \
    lus_vi32 at = (lus_vi32){0, 1, 2, 3} * (stride * (int32_t)sizeof(T));                     \
    if (lanes == 4)                                                                           \
      __asm__ __volatile__(load " %q0, [%1, %q2]" : "=&w"(v) : "r"(p), "w"(at) : "memory");   \
    else                                                                                      \
      __asm__ __volatile__("dlstp.32 lr, %3\n" load " %q0, [%1, %q2]\n lctp"                  \
                           : "=&w"(v) : "r"(p), "w"(at), "r"(lanes) : "lr", "memory");        \
    return v;                                                                                 \
  }                                                                                           \
  LUS_INLINE void lus_scatter_##name(T *p, V v, int32_t stride, int lanes) {                  \
    lus_vi32 at = (lus_vi32){0, 1, 2, 3} * (stride * (int32_t)sizeof(T));                     \
    if (lanes == 4)                                                                           \
      __asm__ __volatile__(store " %q0, [%1, %q2]" : : "w"(v), "r"(p), "w"(at) : "memory");   \
    else                                                                                      \
      __asm__ __volatile__("dlstp.32 lr, %3\n" store " %q0, [%1, %q2]\n lctp"                 \
                           : : "w"(v), "r"(p), "w"(at), "r"(lanes) : "lr", "memory");         \
  }
LUS_STRIDED_MOVES(i8, lus_vi32, int8_t, "vldrb.s32", "vstrb.32")
LUS_STRIDED_MOVES(i16, lus_vi32, int16_t, "vldrh.s32", "vstrh.32")
LUS_STRIDED_MOVES(i32, lus_vi32, int32_t, "vldrw.u32", "vstrw.32")
LUS_STRIDED_MOVES(f32, lus_vf32, float, "vldrw.u32", "vstrw.32")

#define LUS_HELIUM_OP(name, instruction, Y, operand, constraint)                    \
  LUS_INLINE lus_vi32 name(lus_vi32 x, Y y) {                                       \
    lus_vi32 r;                                                                     \
    __asm__(instruction " %q0, %q1, " operand : "=w"(r) : "w"(x), constraint(y));   \
    return r;                                                                       \
  }
#define LUS_BY_LANES(name, instruction) LUS_HELIUM_OP(name, instruction, lus_vi32, "%q2", "w")
/* NAME_by takes one number for all lanes, which spares one of the eight vector registers. */
#define LUS_BY_EITHER(name, instruction) \
  LUS_BY_LANES(name, instruction)        \
  LUS_HELIUM_OP(name##_by, instruction, int32_t, "%2", "r")

LUS_BY_LANES(lus_vi32_max, "vmax.s32")
LUS_BY_LANES(lus_vi32_min, "vmin.s32")
LUS_BY_EITHER(lus_saturated_sum, "vqadd.s32")
/* x * y / 2**31, rounded down, and rounded with ties upward. */
LUS_BY_EITHER(lus_floored_product, "vqdmulh.s32")
LUS_BY_EITHER(lus_rounded_product, "vqrdmulh.s32")
LUS_BY_LANES(lus_upper_product, "vmulh.s32")
/* x * 2**y. A negative y rounds with ties upward. */
LUS_BY_LANES(lus_rounded_shift, "vrshl.s32")
LUS_BY_LANES(lus_rounded_unsigned_shift, "vrshl.u32")

LUS_INLINE lus_vi32 lus_rounded_shift_by(lus_vi32 x, int32_t y) {
  __asm__("vrshl.s32 %q0, %1" : "+w"(x) : "r"(y));
  return x;
}

/* Takes 1 from what is negative, so that a rounding shift then sends ties away from zero. */
LUS_INLINE lus_vi32 lus_nudged(lus_vi32 x) { return x + (x >> 31); }

/* The roundings of `requantize` for any factors, with the bits of rescale.h. */
LUS_INLINE lus_vi32 lus_helium_rescale_twice(lus_vi32 x, lus_vi32 multiplier, lus_vi32 shift) {
  lus_vi32 down = lus_vi32_min(shift, lus_vi32_splat(0));
  x = lus_rounded_product(lus_rounded_shift(x, shift - down), multiplier);
  return lus_rounded_shift(x + ((x & down) >> 31), down);
}

LUS_INLINE lus_vi32 lus_helium_rescale_once(lus_vi32 x, lus_vi32 multiplier, lus_vi32 shift) {
  lus_vi32 lowered = lus_rounded_shift(lus_floored_product(x, multiplier), shift);
  lus_vi32 upper = lus_rounded_shift(lus_upper_product(x, multiplier), shift + 1);
  lus_vi32 lower = (lus_vi32)((lus_vu32)x * (lus_vu32)multiplier);
  lus_vu32 raised = (lus_vu32)upper + (lus_vu32)lus_rounded_unsigned_shift(lower, shift - 31);
  return lus_vi32_select(shift >> 31, lowered, (lus_vi32)raised);
}

/* Without the clamp to 21 bits. Whatever is flushed here would have rounded to 0. */
LUS_INLINE lus_vi32 lus_scaled_in_floats(lus_vi32 x, lus_vf32 scale) {
  __asm__("vcvt.f32.s32 %q0, %q0\n vmul.f32 %q0, %q0, %q1\n vcvtn.s32.f32 %q0, %q0"
          : "+&w"(x) : "w"(scale));
  return x;
}

LUS_INLINE lus_vi32 lus_helium_rescale_float(lus_vi32 x, lus_vf32 scale) {
  x = lus_vi32_max(lus_scaled_in_floats(x, scale), lus_vi32_splat(-1048576));
  return lus_vi32_min(x, lus_vi32_splat(1048575));
}

/* Copies from the first byte to the last, so `to` may overlap `from` if it lies before it. */
typedef uint8_t lus_sixteen __attribute__((vector_size(16), aligned(1), may_alias));
LUS_INLINE void lus_copy(void *to, const void *from, size_t size) {
  if (__builtin_constant_p(size) && size % 16 == 0 && size <= 64) {
#pragma GCC unroll 4
    for (size_t n = 0; n < size / 16; n++) ((lus_sixteen *)to)[n] = ((const lus_sixteen *)from)[n];
    return;
  }
  __asm__ __volatile__("wlstp.8 lr, %2, 2f\n"
                       "1: vldrb.8 q0, [%1], #16\n vstrb.8 q0, [%0], #16\n letp lr, 1b\n 2:"
                       : "+&r"(to), "+&r"(from) : "r"(size) : "q0", "lr", "memory");
}

/* Repeats two bytes. */
LUS_INLINE void lus_fill(void *to, uint32_t pair, size_t size) {
  __asm__ __volatile__("vdup.16 q0, %1\n wlstp.8 lr, %2, 2f\n"
                       "1: vstrb.8 q0, [%0], #16\n letp lr, 1b\n 2:"
                       : "+&r"(to) : "r"(pair), "r"(size) : "q0", "lr", "memory");
}

#endif
