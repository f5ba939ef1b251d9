/* The speech gate on a Cortex-M4, with no heap and no operating system.
   The emulator's standard input and output stand for a microphone and a link. */
#include "board.h"
#include "speech_gate.h"

/* One cycle of the trace. `active` and `voice` are on subclocks, so each has a presence flag. */
typedef struct {
  float y, voice[8];
  bool speech, frame, active, has_active, has_voice;
} Report;

enum { BLOCK = 32 };

static speech_gate_state gate; /* all the RAM that the node needs */
static float samples[BLOCK];
static Report reports[BLOCK];

int main(void) {
  size_t count;
  speech_gate_reset(&gate);
  while ((count = board_read(samples, sizeof samples) / sizeof *samples) > 0) {
    for (size_t i = 0; i < count; i++) {
      Report *r = &reports[i];
      int fault = speech_gate_step(&gate, samples[i], &r->y, &r->speech, &r->frame, &r->active,
                                   &r->has_active, r->voice, &r->has_voice);
      if (fault) return fault;
    }
    board_write(reports, count * sizeof(Report));
  }
  return 0;
}
