/* The speech gate as a filter in a pipeline. Raw 16-bit mono audio at 16 kHz goes in and comes
   out, and standard error says where the speech is.

     lusc compile samples/speech_gate.lus -o build
     cc -O2 -Ibuild samples/desktop/gate.c build/speech_gate.c -lm -o build/gate
     arecord -t raw -f S16_LE -r 16000 | build/gate | aplay -t raw -f S16_LE -r 16000 */
#include <stdio.h>

#include "speech_gate.h"

enum { RATE = 16000, BLOCK = 512 };

static speech_gate_state gate;
static int16_t pcm[BLOCK];
static float x[BLOCK], y[BLOCK];
static bool speech[BLOCK], frame[BLOCK];

/* An output on a subclock is packed by tick, and has a flag for each cycle. */
static bool active[BLOCK], has_active[BLOCK], has_voice[BLOCK];
static float voice[BLOCK * 8];

int main(void) {
  size_t count, elapsed = 0;
  bool was_speech = false;
  speech_gate_reset(&gate);
  while ((count = fread(pcm, sizeof *pcm, BLOCK, stdin)) > 0) {
    size_t done;
    for (size_t i = 0; i < count; i++) x[i] = pcm[i] / 32768.0f;
    int fault = speech_gate_run(&gate, count, x, y, speech, frame, active, has_active, voice,
                                has_voice, &done);
    if (fault) {
      fprintf(stderr, "fault %d at cycle %zu\n", fault, elapsed + done);
      return 1;
    }
    for (size_t i = 0; i < count; i++, elapsed++) {
      pcm[i] = (int16_t)(y[i] * 32768.0f);
      if (speech[i] != was_speech) {
        fprintf(stderr, "%.2f s: %s\n", (double)elapsed / RATE, speech[i] ? "speech" : "silence");
      }
      was_speech = speech[i];
    }
    if (fwrite(pcm, sizeof *pcm, count, stdout) != count) return 1;
  }
  return ferror(stdin) || fflush(stdout);
}
