/* Helium's instructions on f32, which complete vector.h.
   Whatever the processor's mode, they take a subnormal operand or result for zero, and raise a flag
   when they do. So code that uses them asks lus_has_flushed, and if so works it out again with the
   scalar instructions, which keep subnormals. */
#ifndef LUS_HELIUM_FLOATS_H
#define LUS_HELIUM_FLOATS_H

#include "vector.h"

#if !LUS_HELIUM || defined(__ARM_BIG_ENDIAN)
#error "this file needs Helium: compile it with -mcpu=cortex-m55 -mfloat-abi=hard"
#endif

/* The flags of FPSCR for a subnormal operand and for underflow. */
#define LUS_FLUSH_FLAGS 0x88u

/* It speaks for what is already in memory, or has been an operand of volatile assembly. */
LUS_INLINE int lus_has_flushed(void) {
  uint32_t status;
  __asm__ __volatile__("vmrs %0, fpscr" : "=r"(status) : : "memory");
  return __builtin_expect((status & LUS_FLUSH_FLAGS) != 0, 0);
}

LUS_INLINE void lus_forget_flushes(void) {
  uint32_t status;
  __asm__ __volatile__("vmrs %0, fpscr\n bic %0, %0, %1\n vmsr fpscr, %0"
                       : "=&r"(status) : "i"(LUS_FLUSH_FLAGS) : "memory");
}

#define LUS_HELIUM_ARITHMETIC(name)                                                \
  LUS_INLINE lus_vf32 lus_vf32_##name(lus_vf32 a, lus_vf32 b) {                    \
    lus_vf32 r;                                                                    \
    __asm__("v" #name ".f32 %q0, %q1, %q2" : "=w"(r) : "w"(a), "w"(b));            \
    return r;                                                                      \
  }
LUS_HELIUM_ARITHMETIC(add)
LUS_HELIUM_ARITHMETIC(sub)
LUS_HELIUM_ARITHMETIC(mul)

LUS_INLINE lus_vf32 lus_vf32_fma(lus_vf32 a, lus_vf32 b, lus_vf32 c) {
  __asm__("vfma.f32 %q0, %q1, %q2" : "+w"(c) : "w"(a), "w"(b));
  return c;
}

LUS_INLINE lus_vf32 lus_vf32_fma_by(lus_vf32 a, float b, lus_vf32 c) {
  __asm__("vfma.f32 %q0, %q1, %2" : "+w"(c) : "w"(a), "r"(lus_f32_bits(b)));
  return c;
}

#define LUS_HELIUM_ROUNDING(name, From, instruction)        \
  LUS_INLINE lus_vf32 lus_vf32_##name(From x) {             \
    lus_vf32 r;                                             \
    __asm__(instruction " %q0, %q1" : "=w"(r) : "w"(x));    \
    return r;                                               \
  }
LUS_HELIUM_ROUNDING(from_integers, lus_vi32, "vcvt.f32.s32")
LUS_HELIUM_ROUNDING(rint, lus_vf32, "vrintn.f32")
LUS_HELIUM_ROUNDING(round, lus_vf32, "vrinta.f32")
LUS_HELIUM_ROUNDING(floor, lus_vf32, "vrintm.f32")
LUS_HELIUM_ROUNDING(ceil, lus_vf32, "vrintp.f32")
LUS_HELIUM_ROUNDING(trunc, lus_vf32, "vrintz.f32")

/* r = a `condition` b ? yes : no. Only eq, ne, gt and ge treat NaN as C does. */
#if defined(__clang__) /* It cannot be told that P0 changes. */
#define LUS_CHOOSE(r, condition, a, b, yes, no)                                                \
  uint32_t kept;                                                                               \
  __asm__("vmrs %1, p0\n vcmp.f32 " #condition ", %q2, %q3\n vpsel %q0, %q4, %q5\n vmsr p0, %1" \
          : "=w"(r), "=&r"(kept) : "w"(a), "w"(b), "w"(yes), "w"(no))
#else
#define LUS_CHOOSE(r, condition, a, b, yes, no)                         \
  __asm__("vcmp.f32 " #condition ", %q1, %q2\n vpsel %q0, %q3, %q4"     \
          : "=w"(r) : "w"(a), "w"(b), "w"(yes), "w"(no) : "p0")
#endif

#define LUS_HELIUM_COMPARISON(name, condition)                                \
  LUS_INLINE lus_vi32 lus_vf32_##name(lus_vf32 a, lus_vf32 b) {               \
    lus_vi32 r;                                                               \
    LUS_CHOOSE(r, condition, b, a, lus_vi32_splat(-1), lus_vi32_splat(0));    \
    return r;                                                                 \
  }
LUS_HELIUM_COMPARISON(eq, eq)
LUS_HELIUM_COMPARISON(ne, ne)
LUS_HELIUM_COMPARISON(lt, gt)
LUS_HELIUM_COMPARISON(le, ge)

LUS_INLINE lus_vf32 lus_vf32_at_most(lus_vf32 x, lus_vf32 limit) {
  lus_vf32 r;
  LUS_CHOOSE(r, gt, x, limit, limit, x);
  return r;
}

LUS_INLINE lus_vf32 lus_vf32_at_least(lus_vf32 x, lus_vf32 limit) {
  lus_vf32 r;
  LUS_CHOOSE(r, gt, limit, x, limit, x);
  return r;
}

/* The scalar instructions, on each lane: q0 is s0 to s3, q1 is s4 to s7, and q2 is s8 to s11. */
LUS_INLINE lus_vf32 lus_vf32_div(lus_vf32 a, lus_vf32 b) {
  register lus_vf32 q0 __asm__("q0") = a, q1 __asm__("q1") = b;
  __asm__("vdiv.f32 s0, s0, s4\n vdiv.f32 s1, s1, s5\n vdiv.f32 s2, s2, s6\n vdiv.f32 s3, s3, s7"
          : "+w"(q0) : "w"(q1));
  return q0;
}

LUS_INLINE lus_vf32 lus_vf32_sqrt(lus_vf32 x) {
  register lus_vf32 q0 __asm__("q0") = x;
  __asm__("vsqrt.f32 s0, s0\n vsqrt.f32 s1, s1\n vsqrt.f32 s2, s2\n vsqrt.f32 s3, s3" : "+w"(q0));
  return q0;
}

LUS_INLINE lus_vf32 lus_vf32_unflushed_fma(lus_vf32 a, lus_vf32 b, lus_vf32 c) {
  register lus_vf32 q0 __asm__("q0") = c, q1 __asm__("q1") = a, q2 __asm__("q2") = b;
  __asm__("vfma.f32 s0, s4, s8\n vfma.f32 s1, s5, s9\n vfma.f32 s2, s6, s10\n vfma.f32 s3, s7, s11"
          : "+w"(q0) : "w"(q1), "w"(q2));
  return q0;
}

LUS_INLINE lus_vf32 lus_vf32_unflushed_add(lus_vf32 a, lus_vf32 b) {
  register lus_vf32 q0 __asm__("q0") = a, q1 __asm__("q1") = b;
  __asm__("vadd.f32 s0, s0, s4\n vadd.f32 s1, s1, s5\n vadd.f32 s2, s2, s6\n vadd.f32 s3, s3, s7"
          : "+w"(q0) : "w"(q1));
  return q0;
}

#endif
