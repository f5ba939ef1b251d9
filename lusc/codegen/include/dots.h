/* Sums of products in 32-bit lanes. A lane holds a word of terms: two i16, or four bytes where
   LUS_BYTE_DOT says that the target multiplies those. No sum saturates: each wraps. */
#ifndef LUS_DOTS_H
#define LUS_DOTS_H

#include "integer_lanes.h"

/* AVX-VNNI is named only to compilers that are as recent as the assemblers that know it. */
#if LUS_BYTE_DOT && LUS_X86 == 64
#define LUS_VNNI ""
#elif LUS_BYTE_DOT && LUS_X86 == 32 && !defined(LUS_VNNI) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define LUS_VNNI "%{vex%} "
#endif
#if LUS_X86 == 64
#define LUS_REGISTER "v"
#else
#define LUS_REGISTER "x"
#endif
#define LUS_VNNI_OP(instruction, sum, x, w)                     \
  __asm__(LUS_VNNI instruction " {%2, %1, %0|%0, %1, %2}"       \
          : "+" LUS_REGISTER(sum) : LUS_REGISTER(x), LUS_REGISTER(w))

LUS_INLINE lus_vu32 lus_dot_pairs(lus_vu32 sum, lus_vu32 x, lus_vu32 w) {
#if defined(LUS_VNNI)
  LUS_VNNI_OP("vpdpwssd", sum, x, w);
  return sum;
#elif LUS_X86
  lus_vu32 products;
  LUS_X86_OP("pmaddwd", products, x, w);
  sum += products;
  __asm__("" : "+v"(sum)); /* Or else GCC puts the additions off, and runs out of registers. */
  return sum;
#elif LUS_NEON
  int16x8_t a = (int16x8_t)x, b = (int16x8_t)w;
  int32x4_t low = vmull_s16(vget_low_s16(a), vget_low_s16(b));
  return sum + (lus_vu32)vpaddq_s32(low, vmull_high_s16(a, b));
#else
  lus_vi32 low = ((lus_vi32)(x << 16) >> 16) * ((lus_vi32)(w << 16) >> 16);
  return sum + (lus_vu32)low + (lus_vu32)(((lus_vi32)x >> 16) * ((lus_vi32)w >> 16));
#endif
}

/* The same, where each product fits in 16 bits. */
LUS_INLINE lus_vu32 lus_dot_small_pairs(lus_vu32 sum, lus_vu32 x, lus_vu32 w) {
#if LUS_NEON
  return (lus_vu32)vpadalq_s16((int32x4_t)sum, vmulq_s16((int16x8_t)x, (int16x8_t)w));
#else
  return lus_dot_pairs(sum, x, w);
#endif
}

/* The bytes of w are signed. Those of x are unsigned if LUS_BYTE_DOT is LUS_UNSIGNED_DOT. */
#define LUS_UNSIGNED_DOT 2
LUS_INLINE lus_vu32 lus_dot_quads(lus_vu32 sum, lus_vu32 x, lus_vu32 w) {
#if defined(LUS_VNNI)
  LUS_VNNI_OP("vpdpbusd", sum, x, w);
  return sum;
#elif LUS_NEON && defined(__ARM_FEATURE_DOTPROD)
  return (lus_vu32)vdotq_s32((int32x4_t)sum, (int8x16_t)x, (int8x16_t)w);
#elif LUS_NEON && __clang_major__ >= 18
  __asm__(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(x), "w"(w));
  return sum;
#else
  lus_vu32 bits = lus_vu32_splat(LUS_BYTE_DOT == LUS_UNSIGNED_DOT ? 0x00FF00FFu : 0xFFFFFFFFu);
  sum = lus_dot_pairs(sum, (lus_vu32)((lus_vi16)x >> 8) & bits, (lus_vu32)((lus_vi16)w >> 8));
  x = (lus_vu32)((lus_vi16)(x << 8) >> 8) & bits;
  return lus_dot_pairs(sum, x, (lus_vu32)((lus_vi16)(w << 8) >> 8));
#endif
}

/* Adds each lane, times `scale`, to a sum of 64 bits. */
LUS_INLINE void lus_add_to_wide(int64_t *totals, lus_vu32 sums, int64_t scale) {
  int32_t lanes[LUS_LANES(int32_t)];
  memcpy(lanes, &sums, sizeof lanes);
  for (int i = 0; i < LUS_LANES(int32_t); i++) totals[i] += lanes[i] * scale;
}

/* `size` bytes over and over. It is a power of two, from 4 on. */
LUS_INLINE lus_vu32 lus_load_repeated(const void *p, int size) {
  lus_vu32 v;
  if (size == 4) return lus_vu32_splat((uint32_t)lus_few_bytes(p, 0, 4));
  if (size == 8) return (lus_vu32)lus_vu64_splat(lus_few_bytes(p, 0, 8));
#if LUS_X86 == 64 && !defined(__SANITIZE_ADDRESS__)
  if (size == 16) { LUS_X86_LOAD("vbroadcasti32x4", v, p, 16); return v; }
  if (size == 32) { LUS_X86_LOAD("vbroadcasti64x4", v, p, 32); return v; }
#elif LUS_X86 == 32 && !defined(__SANITIZE_ADDRESS__)
  if (size == 16) { LUS_X86_LOAD("vbroadcasti128", v, p, 16); return v; }
#endif
  for (int i = 0; i < LUS_VECTOR_BYTES; i += size) memcpy((char *)&v + i, p, (size_t)size);
  return v;
}

/* Copies `count` bytes, a vector at most, and flips the bits of `flip` in each word. */
LUS_INLINE void lus_copy_flipped(void *to, const void *from, int count, uint32_t flip) {
  if (count <= 8) {
    uint64_t few = lus_few_bytes(from, 0, count) ^ flip * UINT64_C(0x100000001);
    memcpy(to, &few, (size_t)count);
  } else {
    lus_store_bytes(to, lus_load_bytes(from, count) ^ flip, count);
  }
}

/* Lane i holds p[i] as byte `place` of its word, and zeros. Past `count` that byte is any. */
LUS_INLINE lus_vu32 lus_load_into_quads(const int8_t *p, int count, int place) {
#if LUS_X86 >= 32
  lus_vu32 lanes = {0, 1, 2, 3, 4, 5, 6, 7,
#if LUS_X86 == 64
                    8, 9, 10, 11, 12, 13, 14, 15
#endif
  };
  lus_vu32 choice = lanes << 8 * place | (0x80808080u & ~(0xFFu << 8 * place));
  if (count >= 4 && !(count & (count - 1))) {
    lus_vu32 bytes = lus_load_repeated(p, count);
    LUS_X86_OP("pshufb", bytes, bytes, choice);
    return bytes;
  }
#elif LUS_NEON
  lus_vu32 choice = (lus_vu32){0, 1, 2, 3} << 8 * place | ~(0xFFu << 8 * place);
  return (lus_vu32)vqtbl1q_u8((uint8x16_t)lus_load_bytes(p, count), (uint8x16_t)choice);
#endif
  return ((lus_vu32)lus_vi32_load_i8(p, count) & 0xFF) << 8 * place;
}

LUS_INLINE lus_vu32 lus_splat_pair(int16_t a, int16_t b) {
  return lus_vu32_splat((uint16_t)a | (uint32_t)b << 16);
}

/* Lane i pairs a[i] with b[i], here and below. */
LUS_INLINE lus_vu32 lus_paired(lus_vi32 a, lus_vi32 b) {
  return ((lus_vu32)a & 0xFFFF) | (lus_vu32)b << 16;
}

LUS_INLINE lus_vu32 lus_zip_i16(const int16_t *a, const int16_t *b, int count) {
  return lus_paired(lus_vi32_load_i16(a, count), lus_vi32_load_i16(b, count));
}

LUS_INLINE lus_vu32 lus_zip_i8(const int8_t *a, const int8_t *b, int count) {
#if LUS_X86 == 32
  lus_vu32 bytes;
  __asm__("vpunpcklbw {%x2, %x1, %x0|%x0, %x1, %x2}"
          : "=x"(bytes) : "x"(lus_load_bytes(a, count)), "x"(lus_load_bytes(b, count)));
  return lus_widen_i8(bytes);
#elif LUS_X86 == 16
  lus_vu32 bytes;
  LUS_X86_OP("punpcklbw", bytes, lus_load_bytes(a, count), lus_load_bytes(b, count));
  return lus_widen_i8(bytes);
#elif LUS_NEON
  int8x16_t x = (int8x16_t)lus_load_bytes(a, count), y = (int8x16_t)lus_load_bytes(b, count);
  return lus_widen_i8((lus_vu32)vzip1q_s8(x, y));
#else
  return lus_paired(lus_vi32_load_i8(a, count), lus_vi32_load_i8(b, count));
#endif
}

#endif
