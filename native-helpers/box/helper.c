#include "box/helper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "box/report.h"
#include "box/steps.h"
#include "common/descriptors.h"
#include "common/mounts.h"
#include "common/scoped.h"

/** Gives the broker one end of a new socket pair, and returns the other. */
static int offer_socket(const char *name) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
    fail("socketpair");
  report_with((struct report){.event = name}, ends[0]);
  close(ends[0]);
  return ends[1];
}

static _Noreturn void become(char *const *arguments, int *fds, int count) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && arrange_fds(fds, count))
    execve(arguments[0], arguments, (char *[]){NULL});
  dprintf(STDERR_FILENO, "%s: %s\n", arguments[0], strerror(errno));
  _exit(1);
}

static int start_gate(char *program, const char *stage, int null) {
  scoped_fd socket = offer_socket("gate");
  scoped_memory char *mountpoint = NULL;
  if (asprintf(&mountpoint, "%s/gate", stage) < 0)
    fail("memory");
  pid_t pid = fork();
  if (pid == 0) {
    keep_capabilities_across_exec();
    become((char *[]){program, mountpoint, NULL}, (int[]){null, null, STDERR_FILENO, socket}, 4);
  }
  int watch = pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);
  if (watch < 0)
    fail("fork");
  return watch;
}

static void start_bwrap(struct helper *helper, char **arguments, char **sources, const struct filters *filters,
                        int null) {
  int count = FD_FIRST_SOURCE;
  while (sources[count - FD_FIRST_SOURCE])
    count++;
  scoped_memory int *fds = calloc((size_t)count, sizeof *fds);
  int channel[2];
  int complaints[2];
  if (!fds || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) < 0 || pipe2(complaints, O_CLOEXEC) < 0) {
    fail("pipe");
  }
  fds[STDIN_FILENO] = fds[STDOUT_FILENO] = null;
  fds[STDERR_FILENO] = complaints[1];
  fds[FD_CHANNEL] = channel[1];
  fds[FD_NESTING_FILTER] = filter_open(&filters->nesting);
  fds[FD_FILTER] = filter_open(&filters->base);
  if (fds[FD_NESTING_FILTER] < 0 || fds[FD_FILTER] < 0)
    fail("memfd");
  for (int i = FD_FIRST_SOURCE; i < count; i++) {
    if ((fds[i] = open_exact(AT_FDCWD, sources[i - FD_FIRST_SOURCE])) < 0)
      fail(sources[i - FD_FIRST_SOURCE]);
  }

  if ((helper->bwrap = fork()) < 0)
    fail("fork");
  if (helper->bwrap == 0) {
    // When the machine runs out of memory, a box goes before the person's own programs.
    (void)write_setting("/proc/self/oom_score_adj", "500");
    become(arguments, fds, count);
  }
  helper->channel = channel[0];
  helper->complaints = complaints[0];
  for (int i = STDERR_FILENO; i < count; i++)
    close_scoped(&fds[i]);
}

void helper_run(struct frame *frame, const struct identity *outer, const struct filters *filters) {
  static struct helper helper = {.root = -1, .gate = -1};
  // It takes the place of standard input, so that no later descriptor is mistaken for that.
  int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (null < 0)
    fail("/dev/null");
  const char *stage = frame_text(frame);
  char *gate = frame_text(frame);
  bool capture = frame_number(frame, 1);
  char **arguments = frame_list(frame);
  char **sources = frame_list(frame);
  errno = EPROTO;
  if (frame->broken || !arguments[0])
    fail("request");

  connections_init(&helper.connections);
  helper.control = offer_socket("control");
  if (outer) {
    helper.root = namespace_enter(outer, stage);
    if (!network_open(&helper.network))
      fail("namespaces");
    if (*gate)
      helper.gate = start_gate(gate, stage, null);
    steps_apply(frame, helper.root);
  }
  start_bwrap(&helper, arguments, sources, filters, null);
  for (size_t i = 0; i < COUNT(helper.terminals); i++)
    helper.terminals[i] = NO_TERMINAL;
  // Ahead of time, so that a box built before its plan has this behind it too.
  terminal_offer(&helper.terminals[MAIN_COMMAND], MAIN_COMMAND);
  free((void *)arguments);
  free((void *)sources);
  frame_free(frame);
  if (outer && capture) {
    bool capturing = connections_listen(&helper.connections) && network_capture(&helper.network);
    report((struct report){.event = "capture", .number = capturing ? 0 : errno});
  }
  helper_serve(&helper);
}
