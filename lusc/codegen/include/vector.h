/* Vectors at the target's width: lus_vf32, lus_vf64, lus_vi32, lus_vi64, lus_vu32, lus_vu64.
   C's operators work on them, and a comparison gives a mask for _select. On a target without
   vectors each is one lane of plain C, so a routine is written once for all targets.
   <immintrin.h> is avoided: reading it takes longer than compiling most programs. */
#ifndef LUS_VECTOR_H
#define LUS_VECTOR_H

#include "base.h"

#if LUS_VECTOR_BYTES

#if defined(__x86_64__) && LUS_VECTOR_BYTES == 16
#define LUS_X86 16
#elif defined(__x86_64__) && LUS_VECTOR_BYTES == 32 && defined(__AVX2__) && defined(__FMA__)
#define LUS_X86 32
#elif defined(__x86_64__) && LUS_VECTOR_BYTES == 64 && defined(__AVX512BW__) && defined(__FMA__)
#define LUS_X86 64
#else
#define LUS_X86 0
#pragma GCC diagnostic ignored "-Wpsabi"
#endif

#if defined(__aarch64__) && LUS_VECTOR_BYTES == 16
#include <arm_neon.h>
#define LUS_NEON 1
#else
#define LUS_NEON 0
#endif

#if defined(__ARM_FEATURE_MVE) && LUS_VECTOR_BYTES == 16
#define LUS_HELIUM (__ARM_FEATURE_MVE >> 1)
#else
#define LUS_HELIUM 0
#endif

/* r = instruction(a, b), in the encoding that the rest of the file gets. Here and below,
   operands are written {for AT&T syntax|for -masm=intel}. */
#if defined(__AVX__)
#define LUS_X86_OP(instruction, r, a, b) \
  __asm__("v" instruction " {%2, %1, %0|%0, %1, %2}" : "=v"(r) : "v"(a), "v"(b))
#else
#define LUS_X86_OP(instruction, r, a, b) \
  __asm__(instruction " {%2, %0|%0, %2}" : "=x"(r) : "0"(a), "x"(b))
#endif

/* For an operand that is named by a part, as %x0. Clang misnames the parts of registers 16 to 31. */
#if defined(__clang__)
#define LUS_PARTED "x"
#else
#define LUS_PARTED "v"
#endif

#define LUS_LANES(T) (LUS_VECTOR_BYTES / (int)sizeof(T))
#define LUS_LANE(v, i) (v)[i]
#define LUS_VECTOR(V, T) typedef T V __attribute__((vector_size(LUS_VECTOR_BYTES)));
#define LUS_OPERATIONS(V, T, Mask)                                                           \
  typedef T V##_memory                                                                       \
      __attribute__((vector_size(LUS_VECTOR_BYTES), aligned(sizeof(T)), may_alias));         \
  typedef T V##_128 __attribute__((vector_size(16)));                                        \
  LUS_INLINE V V##_splat(T x) { return LUS_REPEAT_##Mask(V, x); }                            \
  LUS_INLINE V V##_load(const T *p) { return *(const V##_memory *)p; }                       \
  LUS_INLINE void V##_store(T *p, V v) { *(V##_memory *)p = v; }                             \
  LUS_INLINE V V##_load_part(const T *p, int lanes) {                                        \
    return (V)lus_load_words(p, lanes * (int)sizeof(T) / 4);                                 \
  }                                                                                          \
  LUS_INLINE void V##_store_part(T *p, V v, int lanes) {                                     \
    lus_store_words(p, (lus_vi32)v, lanes * (int)sizeof(T) / 4);                             \
  }                                                                                          \
  LUS_INLINE V V##_select(Mask mask, V a, V b) {                                             \
    return (V)((mask & (Mask)a) | (~mask & (Mask)b));                                        \
  }                                                                                          \
  LUS_INLINE T V##_sum(V v) {                                                                \
    union { V whole; V##_128 part[LUS_VECTOR_BYTES / 16]; } u;                               \
    u.whole = v;                                                                             \
    V##_128 s = LUS_ADD_PARTS(u.part);                                                       \
    return LUS_ADD_LANES_##Mask(s);                                                          \
  }

#define LUS_ADD_LANES_lus_vi32(s) (s[0] + s[2]) + (s[1] + s[3])
#define LUS_ADD_LANES_lus_vi64(s) s[0] + s[1]
#if LUS_VECTOR_BYTES == 16
#define LUS_PER_128(...) __VA_ARGS__
#define LUS_ADD_PARTS(p) p[0]
#elif LUS_VECTOR_BYTES == 32
#define LUS_PER_128(...) __VA_ARGS__, __VA_ARGS__
#define LUS_ADD_PARTS(p) p[0] + p[1]
#else
#define LUS_PER_128(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define LUS_ADD_PARTS(p) (p[0] + p[2]) + (p[1] + p[3])
#endif
#define LUS_REPEAT_lus_vi32(V, x) (V){LUS_PER_128(x, x, x, x)}
#define LUS_REPEAT_lus_vi64(V, x) (V){LUS_PER_128(x, x)}

/* The given lanes of a then b. Mask is the integer vector of as many lanes. */
#if defined(__clang__)
#define LUS_SHUFFLE(Mask, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define LUS_SHUFFLE(Mask, a, b, ...) __builtin_shuffle(a, b, (Mask){__VA_ARGS__})
#endif

#else

#define LUS_X86 0
#define LUS_NEON 0
#define LUS_HELIUM 0
#define LUS_LANES(T) 1
#define LUS_LANE(v, i) (v)
#define LUS_VECTOR(V, T) typedef T V;
#define LUS_OPERATIONS(V, T, Mask)                                                    \
  LUS_INLINE V V##_splat(T x) { return x; }                                           \
  LUS_INLINE V V##_load(const T *p) { return *p; }                                    \
  LUS_INLINE void V##_store(T *p, V v) { *p = v; }                                    \
  LUS_INLINE V V##_select(Mask mask, V a, V b) { return mask ? a : b; }               \
  LUS_INLINE T V##_sum(V v) { return v; }

#endif

LUS_VECTOR(lus_vf32, float)
LUS_VECTOR(lus_vf64, double)
LUS_VECTOR(lus_vi32, int32_t)
LUS_VECTOR(lus_vi64, int64_t)
LUS_VECTOR(lus_vu32, uint32_t)
LUS_VECTOR(lus_vu64, uint64_t)

#if LUS_VECTOR_BYTES
/* Part of a vector, in 32-bit words. The other lanes load as zero and their memory is not touched.
   A power of two gets a plain narrow move, because a masked store cannot be forwarded to a load. */
typedef int32_t lus_lane_word __attribute__((may_alias));
#define LUS_NARROW_LOAD(count, instruction, to)                                           \
  if (__builtin_constant_p(words) && words == count) {                                    \
    typedef struct __attribute__((may_alias)) { char bytes[4 * count]; } Bytes;           \
    __asm__(instruction " {%1, " to "|" to ", %1}" : "=" LUS_PARTED(v)                    \
            : "m"(*(const Bytes *)p));                                                    \
    return v;                                                                             \
  }

LUS_INLINE lus_vi32 lus_load_words(const void *p, int words) {
  lus_vi32 v = {0};
#if LUS_X86 >= 32 && !defined(__SANITIZE_ADDRESS__)
  LUS_NARROW_LOAD(1, "vmovd", "%x0")
  LUS_NARROW_LOAD(2, "vmovq", "%x0")
  LUS_NARROW_LOAD(4, "vmovups", "%x0")
  LUS_NARROW_LOAD(8, "vmovups", "%t0")
#if LUS_X86 == 64
  return __builtin_ia32_loaddqusi512_mask((const int *)p, v, (uint16_t)((1u << words) - 1));
#else
  return __builtin_ia32_maskloadd256((const lus_vi32 *)p, (lus_vi32){0, 1, 2, 3, 4, 5, 6, 7} < words);
#endif
#else
  for (int i = 0; i < words; i++) v[i] = ((const lus_lane_word *)p)[i];
  return v;
#endif
}

LUS_INLINE void lus_store_words(void *p, lus_vi32 v, int words) {
#if LUS_X86 == 64 && !defined(__SANITIZE_ADDRESS__)
  if (!__builtin_constant_p(words) || (words & (words - 1))) {
    __builtin_ia32_storedqusi512_mask((int *)p, v, (uint16_t)((1u << words) - 1));
    return;
  }
#endif
  memcpy(p, &v, 4 * (size_t)words);
}
#endif

LUS_OPERATIONS(lus_vf32, float, lus_vi32)
LUS_OPERATIONS(lus_vf64, double, lus_vi64)
LUS_OPERATIONS(lus_vi32, int32_t, lus_vi32)
LUS_OPERATIONS(lus_vi64, int64_t, lus_vi64)
LUS_OPERATIONS(lus_vu32, uint32_t, lus_vi32)
LUS_OPERATIONS(lus_vu64, uint64_t, lus_vi64)

/* The bodies of _fma, _sqrt, _at_most and _at_least. The last two let a NaN in x through. */
#define LUS_EACH_LANE(T, r, value) \
  for (int i = 0; i < LUS_LANES(T); i++) LUS_LANE(r, i) = value

#if LUS_VECTOR_BYTES && !LUS_FMA_BITS
#define LUS_FMA(e, T, x86) return a * b + c
#elif LUS_VECTOR_BYTES && defined(__clang__) && __clang_major__ >= 17
#define LUS_FMA(e, T, x86) return __builtin_elementwise_fma(a, b, c)
#elif LUS_NEON
#define LUS_FMA(e, T, x86) return vfmaq_##e(c, a, b)
#elif LUS_X86 == 64 && !defined(__clang__)
#define LUS_FMA(e, T, x86) return __builtin_ia32_vfmadd##x86##512_mask(a, b, c, -1, 4)
#elif LUS_X86 == 32 && !defined(__clang__)
#define LUS_FMA(e, T, x86) return __builtin_ia32_vfmadd##x86##256(a, b, c)
#elif LUS_X86 == 16 && defined(__FMA__) && !defined(__clang__)
#define LUS_FMA(e, T, x86) return __builtin_ia32_vfmadd##x86(a, b, c)
#else
#define LUS_FMA(e, T, x86) \
  LUS_EACH_LANE(T, c, lus_##e##_fma(LUS_LANE(a, i), LUS_LANE(b, i), LUS_LANE(c, i))); return c
#endif

#if LUS_X86 && defined(__AVX__)
#define LUS_SQRT(e, T, x86, libm) __asm__("vsqrt" #x86 " %0, %0" : "+v"(x)); return x
#elif LUS_X86
#define LUS_SQRT(e, T, x86, libm) __asm__("sqrt" #x86 " %0, %0" : "+x"(x)); return x
#elif LUS_NEON
#define LUS_SQRT(e, T, x86, libm) return vsqrtq_##e(x)
#else
#define LUS_SQRT(e, T, x86, libm) LUS_EACH_LANE(T, x, libm(LUS_LANE(x, i))); return x
#endif

#if LUS_X86
#define LUS_LIMIT(V, instruction, beyond) V r; LUS_X86_OP(instruction, r, limit, x); return r
#else
#define LUS_LIMIT(V, instruction, beyond) return V##_select(x beyond limit, limit, x)
#endif

#define LUS_FLOAT_BITS(V, Bits, sign)                                            \
  LUS_BITCAST(V##_bits, V, Bits)                                                 \
  LUS_BITCAST(V##_from_bits, Bits, V)                                            \
  LUS_INLINE V V##_abs(V x) { return V##_from_bits(V##_bits(x) & ~sign); }       \
  LUS_INLINE V V##_copysign(V x, V y) {                                          \
    return V##_from_bits((V##_bits(x) & ~sign) | (V##_bits(y) & sign));          \
  }
LUS_FLOAT_BITS(lus_vf32, lus_vu32, UINT32_C(0x80000000))
LUS_FLOAT_BITS(lus_vf64, lus_vu64, UINT64_C(0x8000000000000000))

/* Operators that have names as well, since on Helium compilers would take them lane by lane. */
#define LUS_FLOAT_OPERATIONS(V, e, T, Mask, x86, libm)                           \
  LUS_INLINE V V##_div(V a, V b) { return a / b; }                               \
  LUS_INLINE Mask V##_lt(V a, V b) { return (Mask)(a < b); }                     \
  LUS_INLINE Mask V##_eq(V a, V b) { return (Mask)(a == b); }                    \
  LUS_INLINE V V##_fma(V a, V b, V c) { LUS_FMA(e, T, x86); }                    \
  LUS_INLINE V V##_sqrt(V x) { LUS_SQRT(e, T, x86, libm); }                      \
  LUS_INLINE V V##_at_most(V x, V limit) { LUS_LIMIT(V, "min" #x86, >); }        \
  LUS_INLINE V V##_at_least(V x, V limit) { LUS_LIMIT(V, "max" #x86, <); }
#if !LUS_HELIUM /* helium_floats.h has them. */
LUS_FLOAT_OPERATIONS(lus_vf32, f32, float, lus_vi32, ps, sqrtf)
#endif
LUS_FLOAT_OPERATIONS(lus_vf64, f64, double, lus_vi64, pd, sqrt)

/* These pass on a NaN, the first if both are. Of equal operands only zeros differ, by their sign. */
#define LUS_EXTREMES(V, Mask)                                                            \
  LUS_INLINE V V##_max(V a, V b) {                                                       \
    Mask most = (Mask)V##_at_least(b, a);                                                \
    return V##_select((Mask)(a != a), a, (V)(most & ((Mask)(a != b) | (Mask)a)));        \
  }                                                                                      \
  LUS_INLINE V V##_min(V a, V b) {                                                       \
    Mask least = (Mask)V##_at_most(b, a);                                                \
    return V##_select((Mask)(a != a), a, (V)(least | ((Mask)(a == b) & (Mask)a)));       \
  }
#if LUS_VECTOR_BYTES && !LUS_HELIUM
LUS_EXTREMES(lus_vf32, lus_vi32)
LUS_EXTREMES(lus_vf64, lus_vi64)
/* The same pointer, but the compiler cannot tell which loads through it repeat earlier ones. */
LUS_INLINE const float *lus_opaque(const float *p) {
  __asm__("" : "+r"(p));
  return p;
}
/* As _max, but of two zeros it gives either. */
LUS_INLINE lus_vf32 lus_vf32_larger(lus_vf32 a, lus_vf32 b) {
  return lus_vf32_select((lus_vi32)(a != a), a, lus_vf32_at_least(b, a));
}
#endif

#endif
