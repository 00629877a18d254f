#include "box/terminal.h"

#include <fcntl.h>
#include <stdbool.h>
#include <sys/ioctl.h>

#include "box/report.h"
#include "common/scoped.h"

static void let_go(int *fd) {
  close_scoped(fd);
  *fd = -1;
}

static void detach(struct terminal *terminal) {
  let_go(&terminal->master);
  let_go(&terminal->input);
  let_go(&terminal->output);
  let_go(&terminal->errors);
  free(terminal->typed);
  free(terminal->shown);
  *terminal = NO_TERMINAL;
}

/** Real pipes, because a socket cannot be opened again as /dev/stdin or /dev/stdout. */
static int offer_pipe(const char *name, long command, int brokers_end) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) < 0)
    fail("pipe");
  report_with((struct report){.event = name, .number = command}, ends[brokers_end]);
  close(ends[brokers_end]);
  return ends[1 - brokers_end];
}

void terminal_offer(struct terminal *terminal, long command) {
  detach(terminal);
  terminal->input = offer_pipe("input", command, 1);
  terminal->output = offer_pipe("output", command, 0);
  terminal->errors = offer_pipe("errors", command, 0);
}

void terminal_attach(struct terminal *terminal, int master) {
  terminal->master = master;
  if (master < 0) {
    detach(terminal);
    return;
  }
  let_go(&terminal->errors);
  terminal->typed = calloc(1, sizeof *terminal->typed);
  terminal->shown = calloc(1, sizeof *terminal->shown);
  if (!terminal->typed || !terminal->shown)
    fail("memory");
  int fds[] = {master, terminal->input, terminal->output};
  for (size_t i = 0; i < COUNT(fds); i++)
    fcntl(fds[i], F_SETFL, O_NONBLOCK);
}

void terminal_resize(const struct terminal *terminal, uint16_t columns, uint16_t rows) {
  if (terminal->master >= 0)
    ioctl(terminal->master, TIOCSWINSZ, &(struct winsize){.ws_col = columns, .ws_row = rows});
}

void terminal_make_room(const struct terminal *terminal) {
  if (terminal->master >= 0)
    fcntl(terminal->output, F_SETPIPE_SZ, 1 << 19);
}

static bool is_empty(const struct pending *pending) { return pending->start == pending->end; }

void terminal_watch(const struct terminal *terminal, struct pollfd watched[TERMINAL_WATCHES]) {
  for (size_t i = 0; i < TERMINAL_WATCHES; i++)
    watched[i] = (struct pollfd){.fd = -1, .events = i % 2 ? POLLOUT : POLLIN};
  if (terminal->master < 0)
    return;
  if (is_empty(terminal->typed))
    watched[0].fd = terminal->input;
  else
    watched[1].fd = terminal->master;
  // Even with nothing to write, to learn that the broker has stopped reading.
  watched[3] = (struct pollfd){.fd = terminal->output, .events = is_empty(terminal->shown) ? 0 : POLLOUT};
  if (is_empty(terminal->shown))
    watched[2].fd = terminal->master;
}

/** False once either side has ended. */
static bool carry(int from, int to, struct pending *pending) {
  if (is_empty(pending)) {
    // A terminal gives 4 kB at a time; gathering more saves the broker wake-ups in a flood.
    pending->start = pending->end = 0;
    ssize_t got = 0;
    while (pending->end < sizeof pending->bytes &&
           (got = read(from, pending->bytes + pending->end, sizeof pending->bytes - pending->end)) > 0) {
      pending->end += (size_t)got;
    }
    if (is_empty(pending))
      return got < 0 && errno == EAGAIN;
  }
  ssize_t put = write(to, pending->bytes + pending->start, pending->end - pending->start);
  if (put < 0)
    return errno == EAGAIN;
  pending->start += (size_t)put;
  return true;
}

void terminal_pump(struct terminal *terminal, const struct pollfd watched[TERMINAL_WATCHES]) {
  if (terminal->master < 0)
    return;
  bool hung_up = watched[1].revents & POLLHUP;
  if (hung_up ||
      ((watched[0].revents || watched[1].revents) && !carry(terminal->input, terminal->master, terminal->typed))) {
    let_go(&terminal->input);
    terminal->typed->start = terminal->typed->end;
  }
  if (watched[3].revents & POLLERR ||
      ((watched[2].revents || watched[3].revents) && !carry(terminal->master, terminal->output, terminal->shown))) {
    detach(terminal);
  }
}
