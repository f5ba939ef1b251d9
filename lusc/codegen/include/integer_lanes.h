/* Narrow integers in the 32-bit lanes of x86 and AArch64, where C's operators make slow code.
   Every count is a constant once inlined, and no byte beyond it is touched. */
#ifndef LUS_INTEGER_LANES_H
#define LUS_INTEGER_LANES_H

#include "vector.h"

typedef int16_t lus_vi16 __attribute__((vector_size(LUS_VECTOR_BYTES)));
typedef int8_t lus_vi8 __attribute__((vector_size(LUS_VECTOR_BYTES)));

/* r = instruction(the `size` bytes at p). */
#define LUS_X86_LOAD(instruction, r, p, size)                                     \
  do {                                                                            \
    typedef struct __attribute__((may_alias)) { char bytes[size]; } Bytes;        \
    __asm__(instruction " {%1, %0|%0, %1}" : "=v"(r) : "m"(*(const Bytes *)(p))); \
  } while (0)

/* Up to 8 of the `count` bytes at p, from `first` on, in at most three loads. */
LUS_INLINE uint64_t lus_few_bytes(const void *p, int first, int count) {
  const char *bytes = (const char *)p;
  uint64_t eight = 0;
  uint32_t four = 0;
  uint16_t two = 0;
  uint8_t one = 0;
  int left = count - first;
  if (left <= 0) return 0;
  if (left >= 8) {
    memcpy(&eight, bytes + first, 8);
    return eight;
  }
  if (left & 4) memcpy(&four, bytes + first, 4);
  if (left & 2) memcpy(&two, bytes + first + (left & 4), 2);
  if (left & 1) memcpy(&one, bytes + first + (left & 6), 1);
  return four | (uint64_t)two << 8 * (left & 4) | (uint64_t)one << 8 * (left & 6);
}

/* `count` bytes, then zeros. */
LUS_INLINE lus_vu32 lus_load_bytes(const void *p, int count) {
  lus_vu64 v = {0};
  if (count == LUS_VECTOR_BYTES) {
    memcpy(&v, p, LUS_VECTOR_BYTES);
    return (lus_vu32)v;
  }
#if LUS_X86 >= 32 && !defined(__SANITIZE_ADDRESS__)
  if (count >= 4 && !(count & (count - 1))) return (lus_vu32)lus_load_words(p, count / 4);
#endif
#if LUS_X86 == 64 && !defined(__SANITIZE_ADDRESS__)
  typedef char Chars __attribute__((vector_size(64)));
  return (lus_vu32)__builtin_ia32_loaddquqi512_mask(p, (Chars)v, (UINT64_C(1) << count) - 1);
#elif LUS_VECTOR_BYTES == 64
  memcpy(&v, p, (size_t)count);
  return (lus_vu32)v;
#else
  return (lus_vu32)(lus_vu64){lus_few_bytes(p, 0, count), lus_few_bytes(p, 8, count),
#if LUS_VECTOR_BYTES == 32
                              lus_few_bytes(p, 16, count), lus_few_bytes(p, 24, count)
#endif
  };
#endif
}

LUS_INLINE void lus_store_bytes(void *p, lus_vu32 v, int count) {
#if LUS_X86 == 64 && !defined(__SANITIZE_ADDRESS__)
  typedef char Chars __attribute__((vector_size(64)));
  if (count & (count - 1)) {
    __builtin_ia32_storedquqi512_mask(p, (Chars)v, (UINT64_C(1) << count) - 1);
    return;
  }
#endif
  memcpy(p, &v, (size_t)count);
}

/* The first half of a vector, with each element twice as wide. */
#if LUS_X86 == 64
#define LUS_HALF "t"
#else
#define LUS_HALF "x"
#endif
#if LUS_X86 >= 32
#define LUS_WIDEN(x86, unpack, Wide, bits) \
  __asm__("vpmovsx" x86 " {%" LUS_HALF "1, %0|%0, %" LUS_HALF "1}" : "=v"(v) : LUS_PARTED(v)); \
  return v
#elif LUS_X86
#define LUS_WIDEN(x86, unpack, Wide, bits) \
  LUS_X86_OP(unpack, v, v, v); return (lus_vu32)((Wide)v >> bits)
#elif LUS_NEON
#define LUS_WIDEN(x86, unpack, Wide, bits) \
  return (lus_vu32)vmovl_s##bits(vget_low_s##bits((lus_vi##bits)v))
#else
#define LUS_WIDEN(x86, unpack, Wide, bits)                                          \
  int##bits##_t half __attribute__((vector_size(LUS_VECTOR_BYTES / 2)));            \
  memcpy(&half, &v, sizeof half);                                                   \
  return (lus_vu32)__builtin_convertvector(half, Wide)
#endif
LUS_INLINE lus_vu32 lus_widen_i8(lus_vu32 v) { LUS_WIDEN("bw", "punpcklbw", lus_vi16, 8); }
LUS_INLINE lus_vu32 lus_widen_i16(lus_vu32 v) { LUS_WIDEN("wd", "punpcklwd", lus_vi32, 16); }

/* `count` bytes as i16, then zeros. */
LUS_INLINE lus_vu32 lus_load_widened(const int8_t *p, int count) {
#if LUS_X86 >= 32 && !defined(__SANITIZE_ADDRESS__)
  if (count == LUS_VECTOR_BYTES / 2) {
    lus_vu32 v;
    LUS_X86_LOAD("vpmovsxbw", v, p, LUS_VECTOR_BYTES / 2);
    return v;
  }
#endif
  return lus_widen_i8(lus_load_bytes(p, count));
}

/* `count` elements, one to a lane, then zeros. */
LUS_INLINE lus_vi32 lus_vi32_load_i8(const int8_t *p, int count) {
#if LUS_X86 >= 32 && !defined(__SANITIZE_ADDRESS__)
  lus_vi32 v;
  if (count == LUS_VECTOR_BYTES / 4) LUS_X86_LOAD("vpmovsxbd", v, p, LUS_VECTOR_BYTES / 4);
  else __asm__("vpmovsxbd {%x1, %0|%0, %x1}" : "=v"(v) : LUS_PARTED(lus_load_bytes(p, count)));
  return v;
#else
  return (lus_vi32)lus_widen_i16(lus_load_widened(p, count));
#endif
}

LUS_INLINE lus_vi32 lus_vi32_load_i16(const int16_t *p, int count) {
  return (lus_vi32)lus_widen_i16(lus_load_bytes(p, 2 * count));
}

/* x86 has them from AVX2 on, but GCC does not find them in a comparison and a choice. */
#if LUS_X86 >= 32
#define LUS_EXTREME(name, beats) LUS_X86_OP("p" #name "sd", a, a, b); return a
#elif LUS_NEON
#define LUS_EXTREME(name, beats) return v##name##q_s32(a, b)
#else
#define LUS_EXTREME(name, beats) return lus_vi32_select(a beats b, a, b)
#endif
LUS_INLINE lus_vi32 lus_vi32_max(lus_vi32 a, lus_vi32 b) { LUS_EXTREME(max, >); }
LUS_INLINE lus_vi32 lus_vi32_min(lus_vi32 a, lus_vi32 b) { LUS_EXTREME(min, <); }

/* The lanes side by side at the start of a vector, each clamped to a narrower type. */
LUS_INLINE lus_vu32 lus_narrow_to_i16(lus_vi32 v) {
  lus_vu32 r;
#if LUS_X86 == 64
  __asm__("vpmovsdw {%1, %t0|%t0, %1}" : "=" LUS_PARTED(r) : "v"(v));
#elif LUS_X86 == 32
  __asm__("vextracti128 {$1, %1, %x0|%x0, %1, 1}" : "=x"(r) : "x"(v));
  __asm__("vpackssdw {%x2, %x1, %x0|%x0, %x1, %x2}" : "=x"(r) : "x"(v), "x"(r));
#elif LUS_X86
  LUS_X86_OP("packssdw", r, (lus_vu32)v, v);
#elif LUS_NEON
  r = (lus_vu32)vcombine_s16(vqmovn_s32(v), vdup_n_s16(0));
#else
  lus_vi16 halves = {0};
  v = lus_vi32_min(lus_vi32_max(v, lus_vi32_splat(INT16_MIN)), lus_vi32_splat(INT16_MAX));
  LUS_EACH_LANE(int32_t, halves, (int16_t)v[i]);
  r = (lus_vu32)halves;
#endif
  return r;
}

LUS_INLINE lus_vu32 lus_narrow_to_i8(lus_vi32 v) {
  lus_vu32 r;
#if LUS_X86 == 64
  __asm__("vpmovsdb {%1, %x0|%x0, %1}" : "=" LUS_PARTED(r) : "v"(v));
#elif LUS_X86
  r = lus_narrow_to_i16(v);
  LUS_X86_OP("packsswb", r, r, r);
#elif LUS_NEON
  r = (lus_vu32)vcombine_s8(vqmovn_s16((int16x8_t)lus_narrow_to_i16(v)), vdup_n_s8(0));
#else
  lus_vi8 bytes = {0};
  v = lus_vi32_min(lus_vi32_max(v, lus_vi32_splat(INT8_MIN)), lus_vi32_splat(INT8_MAX));
  LUS_EACH_LANE(int32_t, bytes, (int8_t)v[i]);
  r = (lus_vu32)bytes;
#endif
  return r;
}

/* Stores `count` lanes, each clamped to the element's type. */
LUS_INLINE void lus_vi32_store_i8(int8_t *p, lus_vi32 v, int count) {
  lus_store_bytes(p, lus_narrow_to_i8(v), count);
}

LUS_INLINE void lus_vi32_store_i16(int16_t *p, lus_vi32 v, int count) {
  lus_store_bytes(p, lus_narrow_to_i16(v), 2 * count);
}

#endif
