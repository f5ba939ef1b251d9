/* Reads memory as fast as one core can, and does next to nothing with it. */
#include <stddef.h>

#if defined(__AVX512F__)
typedef int Vector __attribute__((vector_size(64)));
#elif defined(__AVX2__)
typedef int Vector __attribute__((vector_size(32)));
#else
typedef int Vector __attribute__((vector_size(16)));
#endif

int read_often(const Vector *weights, size_t size, int times) {
  Vector a = {0}, b = {0}, c = {0}, d = {0};
  for (int time = 0; time < times; time++) {
    for (size_t i = 0; i + 4 <= size / sizeof(Vector); i += 4) {
      a += weights[i], b += weights[i + 1], c += weights[i + 2], d += weights[i + 3];
    }
    __asm__ volatile("" : : : "memory");
  }
  Vector all = a + b + c + d;
  int total = 0;
  for (size_t i = 0; i < sizeof all / sizeof total; i++) total ^= all[i];
  return total;
}
