/* Calls from generated code back into Python. */
#include <fenv.h>
#include <setjmp.h>

/* Sets *returned unless Python raised. Each argument is the address of a value. */
typedef void (*lus_callback)(int external, void **arguments, int *returned);

typedef struct {
  lus_callback callback;
  fenv_t python_mode;
  jmp_buf escape;
} lus_visit;

static _Thread_local lus_visit *lus_current_visit;

/* Runs an entry point, and returns its status, or -1 if Python raised. */
int lus_enter_with_callback(int (*entry)(void **), void **frame, lus_callback callback) {
  lus_visit visit, *outer = lus_current_visit;
  volatile int status = -1;
  visit.callback = callback;
  fegetenv(&visit.python_mode);
  lus_current_visit = &visit;
  if (!setjmp(visit.escape)) status = entry(frame);
  lus_current_visit = outer;
  return status;
}

/* Generated code holds no resources, so an exception can simply jump out of it. */
static void lus_call_python(int external, void **arguments) {
  lus_visit *visit = lus_current_visit;
  fenv_t generated_mode;
  int returned = 0;
  fegetenv(&generated_mode);
  fesetenv(&visit->python_mode);
  visit->callback(external, arguments, &returned);
  if (!returned) longjmp(visit->escape, 1);
  fesetenv(&generated_mode);
}
