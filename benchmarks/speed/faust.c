/* Runs the filter that Faust has written to filter.c, from silence. */
#include <faust/gui/CInterface.h>

#include "filter.c"

void run_filter(int count, float *x, float *y) {
  static Filter filter;
  initFilter(&filter, 48000);
  computeFilter(&filter, count, &x, &y);
}
