#include "box/init/command.h"

#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "box/inside.h"
#include "common/descriptors.h"
#include "common/scoped.h"

static bool deny_nesting(void) {
  struct sock_filter instructions[MAX_FILTER_BYTES / sizeof(struct sock_filter)];
  ssize_t length = pread(FD_NESTING_FILTER, instructions, sizeof instructions, 0);
  struct sock_fprog program = {.len = (unsigned short)((size_t)length / sizeof *instructions), .filter = instructions};
  return length > 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

/** Linux counts these per user namespace, so the limit is the box's own. */
static bool limit_processes(rlim_t most) {
  struct rlimit limit;
  if (most == 0 || getrlimit(RLIMIT_NPROC, &limit) < 0)
    return most == 0;
  if (limit.rlim_cur > most)
    limit.rlim_cur = most;
  if (limit.rlim_max > most)
    limit.rlim_max = most;
  return setrlimit(RLIMIT_NPROC, &limit) == 0;
}

bool commands_confine(bool may_nest, rlim_t processes) {
  return (may_nest || deny_nesting()) && limit_processes(processes) && close(FD_NESTING_FILTER) == 0;
}

/** execvp says EACCES when a folder on PATH is closed to it, though the command is nowhere. */
static bool exists(const char *name) {
  struct stat status;
  if (strchr(name, '/'))
    return stat(name, &status) == 0 || errno == EACCES;
  for (const char *folder = getenv("PATH"); *name && folder && *folder; folder += *folder == ':') {
    char candidate[PATH_MAX];
    int length = (int)strcspn(folder, ":");
    (void)snprintf(candidate, sizeof candidate, "%.*s/%s", length ? length : 1, length ? folder : ".", name);
    if (stat(candidate, &status) == 0)
      return true;
    folder += length;
  }
  return false;
}

void command_exec(const struct command *command) {
  int errors = command->streams[STDERR_FILENO];
  if (setsid() < 0 || (command->has_terminal && ioctl(errors, TIOCSCTTY, 0) < 0) || !arrange_fds(command->streams, 3)) {
    dprintf(errors, "vitrine: The command could not be set up, so it was not run: %s\n", strerror(errno));
    _exit(125);
  }
  for (int number = 1; number < NSIG; number++)
    (void)signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);

  // Not in init: the gate may hold this until a person has answered.
  if (chdir(command->folder) < 0) {
    dprintf(STDERR_FILENO, "vitrine: The command cannot start in %s: %s.\n", command->folder, strerror(errno));
    _exit(125);
  }
  const char *name = command->arguments[0];
  environ = command->environment;
  execvp(name, command->arguments);
  int error = errno;
  if (!exists(name)) {
    dprintf(STDERR_FILENO, "vitrine: %s: command not found in the box. Check its spelling and your PATH.\n", name);
    _exit(127);
  }
  dprintf(STDERR_FILENO, "vitrine: %s: cannot be run: %s.\n", name,
          error == ENOENT ? "its interpreter is not in the box" : strerror(error));
  _exit(126);
}
