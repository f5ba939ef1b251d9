/* Helium's vectors of 16 bytes and of 8 halfwords, with the few operations that a max pool needs. */
#ifndef LUS_HELIUM_NARROW_H
#define LUS_HELIUM_NARROW_H

#include "vector.h"

#define LUS_NARROW_EXTREME(V, name, bits)                                          \
  LUS_INLINE V V##_##name(V a, V b) {                                              \
    V r;                                                                           \
    __asm__("v" #name ".s" bits " %q0, %q1, %q2" : "=w"(r) : "w"(a), "w"(b));      \
    return r;                                                                      \
  }

#define LUS_NARROW_LANES(V, U, T, bits, size)                                               \
  LUS_VECTOR(V, T)                                                                          \
  LUS_VECTOR(U, u##T)                                                                       \
  typedef T V##_memory __attribute__((vector_size(16), aligned(sizeof(T)), may_alias));     \
  LUS_INLINE V V##_splat(T x) { return (V){0} + x; }                                        \
  LUS_INLINE V V##_select(V mask, V a, V b) { return (mask & a) | (~mask & b); }            \
  LUS_INLINE V V##_load(const T *p) { return *(const V##_memory *)p; }                      \
  LUS_INLINE void V##_store(T *p, V v) { *(V##_memory *)p = v; }                            \
  LUS_INLINE V V##_load_part(const T *p, int lanes) {                                       \
    V v;                                                                                    \
    __asm__ __volatile__("dlstp." bits " lr, %2\n vldr" size "." bits " %q0, [%1]\n lctp"   \
                         : "=w"(v) : "r"(p), "r"(lanes) : "lr", "memory");                  \
    return v;                                                                               \
  }                                                                                         \
  LUS_INLINE void V##_store_part(T *p, V v, int lanes) {                                    \
    __asm__ __volatile__("dlstp." bits " lr, %2\n vstr" size "." bits " %q0, [%1]\n lctp"   \
                         : : "w"(v), "r"(p), "r"(lanes) : "lr", "memory");                  \
  }                                                                                         \
  LUS_NARROW_EXTREME(V, max, bits)                                                          \
  LUS_NARROW_EXTREME(V, min, bits)
LUS_NARROW_LANES(lus_vi8, lus_vu8, int8_t, "8", "b")
LUS_NARROW_LANES(lus_vi16, lus_vu16, int16_t, "16", "h")

#endif
