// The helper: one process per box, outside it. It owns the outer namespaces, starts the gate and bwrap, and hands the
// box's connections to the broker. It decides nothing.
#pragma once

#include "box/connections.h"
#include "box/filter.h"
#include "box/namespace.h"
#include "box/network.h"
#include "box/terminal.h"
#include "common/frames.h"

struct helper {
  /** Frames from the broker. Its end is the end of the box. */
  int control;
  /** To init. */
  int channel;
  /** What bwrap and init write to standard error. */
  int complaints;
  /** The box's root as the outer namespace sees it, or -1 without one. */
  int root;
  /** Reads as ready once the gate has died. */
  int gate;
  pid_t bwrap;
  pid_t freezer;
  bool exited;
  bool released;
  struct network network;
  struct connections connections;
  /** One for each command, by its number. */
  struct terminal terminals[LAST_COMMAND + 1];
};

/** Builds an empty box from the rest of a `spawn` frame, and serves it. `outer` is null without outer namespaces. */
_Noreturn void helper_run(struct frame *frame, const struct identity *outer, const struct filters *filters);

_Noreturn void helper_serve(struct helper *helper);
