/* The wake word detector as firmware. The emulator's standard input stands in for a microphone,
   which fills a buffer every 10 ms, and the flags go to its standard output. */
#include "board.h"
#include "wake.h"

enum { BLOCK = 160 };

static wake_state detector;
static int16_t samples[BLOCK];
static bool woke[BLOCK];

int main(void) {
  size_t count;
  wake_reset(&detector);
  while ((count = board_read(samples, sizeof samples) / sizeof *samples) > 0) {
    count_start();
    int fault = wake_run(&detector, count, samples, woke, NULL);
    report("instructions", count_stop());
    if (fault) return fault;
    board_write(woke, count);
  }
  return 0;
}
