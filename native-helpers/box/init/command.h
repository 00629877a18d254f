// Starts a box's commands.
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

struct command {
  const char *folder;
  char **arguments;
  char **environment;
  /** Three pipes, or the far side of its terminal three times. */
  int *streams;
  bool has_terminal;
};

/** Applies to init itself, so that every command inherits the same filter and limit, and none can miss them. */
bool commands_confine(bool may_nest, rlim_t processes);

/** Runs in the new process. Exits 125 if it cannot be set up, and 126 or 127 if the command cannot be run. */
_Noreturn void command_exec(const struct command *command);
