// Some releases of gVisor send no signal for Ctrl-C or a resize. This does what the terminal driver would.
// Only a member of the terminal's session may ask which group is in the foreground, so one is kept there to do it.
#include "guest.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

static bool is_enabled;

void keys_enable(char **fields) {
  (void)fields;
  is_enabled = true;
}

bool keys_open(int requests[2]) {
  return !is_enabled || (pipe2(requests, O_CLOEXEC) == 0 && fcntl(requests[1], F_SETFL, O_NONBLOCK) == 0);
}

void keys_join_session(int requests) {
  if (requests < 0)
    return;
  // Forked twice, so that the command has no child that it did not start.
  pid_t between = fork();
  if (between != 0) {
    waitpid(between, NULL, 0);
    return;
  }
  setpgid(0, 0);
  if (fork() != 0)
    _exit(0);
  dup2(requests, STDOUT_FILENO);
  closefrom(STDERR_FILENO);
  for (unsigned char number; read(STDOUT_FILENO, &number, 1) == 1;) {
    pid_t group = tcgetpgrp(STDIN_FILENO);
    kill(-(group > 1 ? group : getsid(0)), number);
  }
  _exit(0);
}

bool keys_signal_foreground(int requests, int number) {
  return requests >= 0 && write(requests, &(char){(char)number}, 1) == 1;
}

size_t keys_filter(int requests, int terminal, char *bytes, size_t length) {
  struct termios settings;
  if (requests < 0 || tcgetattr(terminal, &settings) < 0 || !(settings.c_lflag & ISIG))
    return length;
  size_t kept = 0;
  for (size_t i = 0; i < length; i++) {
    cc_t key = (cc_t)bytes[i];
    int number = key == _POSIX_VDISABLE        ? 0
                 : key == settings.c_cc[VINTR] ? SIGINT
                 : key == settings.c_cc[VQUIT] ? SIGQUIT
                 : key == settings.c_cc[VSUSP] ? SIGTSTP
                                               : 0;
    if (!number || !keys_signal_foreground(requests, number))
      bytes[kept++] = bytes[i];
  }
  return kept;
}
