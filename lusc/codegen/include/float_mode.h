/* Between lus_float_mode_enter and _leave, rounding is to nearest, nothing traps, and subnormals
   are read as they are, even in a program that was linked with -ffast-math.
   A filter that decays into subnormals runs a hundred times slower on some x86 processors. There,
   subnormal results become zero while flushing is on. Arm processors take them in their stride.
   A processor not named here is left in the mode that it has. */
#ifndef LUS_FLOAT_MODE_H
#define LUS_FLOAT_MODE_H

#include "base.h"

#if defined(__GNUC__) && defined(__SSE2__)
typedef uint32_t lus_float_mode;
#define LUS_MODE_WANTED(flushing) ((flushing) ? 0x9f80u : 0x1f80u)
#define LUS_MODE_FLAGS 0x3fu
#define LUS_MODE_READ(mode) __asm__ __volatile__("stmxcsr %0" : "=m"(mode) : : "memory")
#define LUS_MODE_WRITE(mode) __asm__ __volatile__("ldmxcsr %0" : : "m"(mode) : "memory")
#elif defined(__GNUC__) && defined(__aarch64__)
typedef uint64_t lus_float_mode;
#define LUS_MODE_FLAGS 0u
#define LUS_MODE_READ(mode) __asm__ __volatile__("mrs %0, fpcr" : "=r"(mode) : : "memory")
#define LUS_MODE_WRITE(mode) __asm__ __volatile__("msr fpcr, %0" : : "r"(mode) : "memory")
#elif defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP)
typedef uint32_t lus_float_mode;
#define LUS_MODE_FLAGS 0xf83f009fu
#define LUS_MODE_READ(mode) __asm__ __volatile__("vmrs %0, fpscr" : "=r"(mode) : : "memory")
#define LUS_MODE_WRITE(mode) __asm__ __volatile__("vmsr fpscr, %0" : : "r"(mode) : "memory")
#else
typedef uint32_t lus_float_mode;
#define LUS_MODE_FLAGS 0u
#define LUS_MODE_READ(mode) (mode) = 0
#define LUS_MODE_WRITE(mode) (void)(mode)
#endif

#if defined(LUS_MODE_WANTED)
/* Arithmetic on the state's memory stays on its side of this. The exception flags are left raised,
   since raising one anew is slow. */
LUS_INLINE void lus_flush(void *state, int flushing) {
  static const lus_float_mode modes[] = {LUS_MODE_WANTED(0) | LUS_MODE_FLAGS,
                                         LUS_MODE_WANTED(1) | LUS_MODE_FLAGS};
  __asm__ __volatile__("ldmxcsr %0" : : "m"(modes[flushing]), "r"(state) : "memory");
}
/* So does arithmetic on a variable that is pinned before and after. It costs no instruction. */
#define LUS_PIN(x) __asm__ __volatile__("" : "+x"(x))
#else
#define LUS_MODE_WANTED(flushing) ((void)(flushing), 0u)
#define lus_flush(state, flushing) (void)(state)
#define LUS_PIN(x) (void)(x)
#endif

/* Returns the caller's mode. */
LUS_INLINE lus_float_mode lus_float_mode_enter(int flushing) {
  lus_float_mode found, wanted;
  LUS_MODE_READ(found);
  wanted = (found & LUS_MODE_FLAGS) | LUS_MODE_WANTED(flushing);
  if (wanted != found) LUS_MODE_WRITE(wanted);
  return found;
}

LUS_INLINE void lus_float_mode_leave(lus_float_mode found) { LUS_MODE_WRITE(found); }

#endif
