// A graft is a mount point, which cannot be removed, nor a file renamed across its edge. In a project that must not
// show, so the kernel is made to check with the gate each time that a path passes one, and the graft can step aside.
// That would slow a search of the whole tree, so a thread that only reads, and keeps coming, is spared the checks.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct passage {
  /** The thread is renaming, linking, or removing a folder. */
  bool may_be_blocked;
  /** The kernel need not check again before its next tick. */
  bool is_searching;
};

struct passage note_passage(pid_t thread);
