/* Runs the filter that Faust has written to filter.c, from silence, on one or two channels. */
#include <faust/gui/CInterface.h>

#include "filter.c"

void run_filter(int count, float *x, float *y) {
  static Filter filter;
  initFilter(&filter, 48000);
  float *inputs[] = {x, x + count}, *outputs[] = {y, y + count};
  computeFilter(&filter, count, inputs, outputs);
}
