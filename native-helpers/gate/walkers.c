#include "gate/walkers.h"

#include <sched.h>
#include <string.h>
#include <time.h>

#include "common/scoped.h"
#include "gate/process.h"

#define PASSAGES_OF_A_SEARCH 64
#define PAUSE_MS 100

static struct walker {
  pid_t thread;
  unsigned passages;
  bool changes_names;
  long long last_ms;
} walkers[256];

struct passage note_passage(pid_t thread) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long long now_ms = (now.tv_sec * 1000LL) + (now.tv_nsec / 1000000);
  struct walker *walker = &walkers[(size_t)thread % COUNT(walkers)];
  if (walker->thread != thread || now_ms - walker->last_ms > PAUSE_MS)
    *walker = (struct walker){.thread = thread};
  walker->last_ms = now_ms;
  const char *kind = kind_of_call(thread);
  if (strcmp(kind, "running") == 0 && walker->passages <= PASSAGES_OF_A_SEARCH) {
    // Its question may have woken us on its own core, before it could go to sleep.
    sched_yield();
    kind = kind_of_call(thread);
  }
  // A thread that has yet to start waiting is left to the broker, which can wait for it.
  bool is_unknown = strcmp(kind, "running") == 0;
  bool moves = strcmp(kind, "two-paths") == 0 || strcmp(kind, "rmdir") == 0;
  walker->changes_names |=
      moves || strcmp(kind, "unlink") == 0 || strcmp(kind, "create") == 0 || strcmp(kind, "make") == 0;
  walker->passages += !is_unknown;
  bool is_searching = walker->passages > PASSAGES_OF_A_SEARCH && !walker->changes_names;
  return (struct passage){.may_be_blocked = moves || (is_unknown && !is_searching), .is_searching = is_searching};
}
