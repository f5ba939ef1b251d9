/* A user's program, written against the header that the release made of written.mlir. */
#include <stdio.h>
#include <string.h>
#include "main.h"

typedef char ram_is_as_stated[sizeof(main_state) == MAIN_RAM_BYTES ? 1 : -1];
typedef char sizes_are_there[MAIN_STATE_BYTES <= MAIN_RAM_BYTES && MAIN_CONSTANT_BYTES > 0 && MAIN_BEST_ALIGNMENT > 0 ? 1 : -1];

enum { CYCLES = 12 };

int main(void) {
  static main_state state, copy;
  float x[CYCLES], y[CYCLES], held[CYCLES];
  bool c[CYCLES], r[CYCLES], has_m[CYCLES];
  int32_t n[CYCLES], m[CYCLES], rows[3 * CYCLES];
  size_t done, ticks = 0;
  int fault;
  for (int k = 0; k < CYCLES; k++) x[k] = (float)(k % 5), c[k] = k % 3 == 1, r[k] = k == 7;

  main_reset(&state);
  for (int k = 0; k < CYCLES; k++) {
    fault = main_step(&state, x[k], c[k], r[k], y, held, n, m, has_m, rows);
    if (fault) return puts(main_fault_message(fault)), 1;
    printf("%.3f %g %d %d %d\n", y[0], held[0], (int)n[0], has_m[0] ? (int)m[0] : -1, (int)rows[1]);
  }
  memcpy(&copy, &state, sizeof state);
  if (main_run(&copy, CYCLES, x, c, r, y, held, n, m, has_m, rows, &done) || done != CYCLES) return 1;
  for (int k = 0; k < CYCLES; k++)
    printf("%.3f %g %d %d %d\n", y[k], held[k], (int)n[k], has_m[k] ? (int)m[ticks++] : -1, (int)rows[3 * k + 1]);
  return 0;
}
