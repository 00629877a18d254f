// A command's pipes to the broker. Where it has a pseudo-terminal, this relays between the two, with back-pressure.
#pragma once

#include <poll.h>
#include <stddef.h>
#include <stdint.h>

#define TERMINAL_WATCHES 4

struct pending {
  size_t start;
  size_t end;
  char bytes[16384];
};

struct terminal {
  /** -1 before the command starts, for a command with pipes, and once all output has been passed on. */
  int master;
  int input;
  int output;
  int errors;
  struct pending *typed;
  struct pending *shown;
};

#define NO_TERMINAL ((struct terminal){.master = -1, .input = -1, .output = -1, .errors = -1})

/** Makes three pipes and gives the broker its ends. An earlier command of that number is hung up on. */
void terminal_offer(struct terminal *terminal, long command);
/** With -1 the command has the pipes themselves, and the helper lets go of them. */
void terminal_attach(struct terminal *terminal, int master);
void terminal_resize(const struct terminal *terminal, uint16_t columns, uint16_t rows);
/** Lets the last output fit in the pipe, so that the helper need not outlive the box for a slow reader. */
void terminal_make_room(const struct terminal *terminal);
void terminal_watch(const struct terminal *terminal, struct pollfd watched[TERMINAL_WATCHES]);
void terminal_pump(struct terminal *terminal, const struct pollfd watched[TERMINAL_WATCHES]);
