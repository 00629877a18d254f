// A virtual machine's container engine. It takes seconds to start and most boxes never use it, so the helper holds its
// socket, and starts it for the first client.
#include "guest.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// Where a server that follows systemd's convention finds its socket.
enum { INHERITED_SOCKET = 3 };

static char root[256];

// SOCKET ROOT
void engine_offer(char **fields) {
  snprintf(root, sizeof root, "%s", fields[1]);
  listeners_add((char *[]){"engine", fields[0]});
}

bool engine_is_offered(void) { return *root; }

// The engine has a root of its own, whatever system the box runs on, and finds the box's beneath /box.
static _Noreturn void run(int listener) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGPIPE, SIG_DFL);
  setsid();
  if (dup2(listener, INHERITED_SOCKET) < 0 || fcntl(INHERITED_SOCKET, F_SETFD, 0) < 0)
    _exit(1);
  closefrom(INHERITED_SOCKET + 1);
  if (unshare(CLONE_NEWNS) == 0 && chdir(root) == 0 && syscall(SYS_pivot_root, ".", "box") == 0 && chdir("/") == 0)
    execve("/bin/sh", (char *[]){"sh", "/start", NULL}, (char *[]){NULL});
  _exit(1);
}

void engine_start(int listener) {
  if (fork() == 0)
    run(listener);
  // If the engine ends, or never began, its clients are refused and do not wait.
  close(listener);
}
