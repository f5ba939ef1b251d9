/* Runs a node over the records of standard input, again and again, and prints the best time.
   Where the node marks sites, a timer also notes which site is running. */
#define _XOPEN_SOURCE 700
#include "node-ports.h"

#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <time.h>

enum { LUS_LEAST_NANOSECONDS = 300000000, LUS_SAMPLE_MICROSECONDS = 50 };

static volatile unsigned lus_samples[LUS_SITES + 1];

static void lus_sample(int number) {
  (void)number;
  lus_samples[lus_site]++;
}

static long long lus_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ll + now.tv_nsec;
}

/* Gives the time that the node took, or -1 after a fault. */
static long long lus_pass(void) {
  long long spent = 0;
  size_t cycle = 0, done;
  rewind(stdin);
  LUS_RESET();
  while (fread(&lus_in, sizeof lus_in, 1, stdin)) {
    const long long start = lus_now();
    const int fault = LUS_RUN(lus_in.cycles, &done);
    lus_site = LUS_SITES;
    spent += lus_now() - start;
    cycle += done;
    if (fault) return printf("fault=%d\ncycle=%zu\n", fault, cycle), -1;
  }
  return spent;
}

int main(void) {
  const long long start = lus_now();
  long long best = lus_pass();
  if (best < 0) return 1;
  for (int site = 0; site < LUS_SITES; site++) printf("visits=%u\n", lus_visits[site]);
  if (LUS_SITES) {
    const struct timeval interval = {0, LUS_SAMPLE_MICROSECONDS};
    const struct itimerval timer = {interval, interval};
    const struct sigaction action = {.sa_handler = lus_sample, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &timer, NULL);
  }
  do {
    const long long spent = lus_pass();
    if (spent < 0) return 1;
    if (spent < best) best = spent;
  } while (lus_now() - start < LUS_LEAST_NANOSECONDS);
  for (int site = 0; site < LUS_SITES; site++) printf("samples=%u\n", lus_samples[site]);
  printf("nanoseconds=%lld\n", best);
  return 0;
}
