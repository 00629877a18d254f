// What the helper does for itself on a machine where nothing outside it confines the box or ends it.
#include "guest.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROBE_MS = 2000 };

static unsigned lease_seconds;

static void on_lease_end(int signal) {
  (void)signal;
  leave(1); // NOLINT(bugprone-signal-handler,cert-sig30-c): it only forks, kills and exits
}

// SECONDS. A connection that is cut without a word must not leave the box running.
void remote_lease(char **fields) {
  lease_seconds = (unsigned)number(fields[0]);
  signal(SIGALRM, on_lease_end);
  remote_renew_lease();
}

void remote_renew_lease(void) {
  if (lease_seconds)
    alarm(lease_seconds);
}

// Every id that exists here keeps its number there.
static bool write_map(pid_t process, const char *file) {
  char path[64];
  char line[128];
  char map[1024] = "";
  snprintf(path, sizeof path, "/proc/self/%s", file);
  FILE *own = fopen(path, "re");
  if (!own)
    return false;
  for (size_t length = 0; length + sizeof line < sizeof map && fgets(line, sizeof line, own);) {
    unsigned long first = strtoul(line, NULL, 10);
    const char *count = strrchr(line, ' ');
    length += (size_t)snprintf(map + length, sizeof map - length, "%lu %lu%s", first, first, count ? count : "");
  }
  fclose(own);
  snprintf(path, sizeof path, "/proc/%d/%s", process, file);
  return write_text(path, map);
}

// Only a process that stays outside a user namespace can give it more than one id.
static bool enter_own_namespaces(void) {
  int entered[2];
  int status = 1;
  char go;
  pid_t helper = getpid();
  pid_t mapper = pipe(entered) < 0 ? -1 : fork();
  if (mapper < 0)
    fail("cannot fork");
  if (mapper == 0) {
    close(entered[1]);
    _exit(!(read(entered[0], &go, 1) == 1 && write_map(helper, "uid_map") && write_map(helper, "gid_map")));
  }
  bool has_entered = unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && write(entered[1], "", 1) == 1;
  close(entered[0]);
  close(entered[1]);
  waitpid(mapper, &status, 0);
  errno = 0;
  if (has_entered && status != 0)
    fail("cannot map the box's user into its namespace");
  return has_entered;
}

// Answers whether the box now has a network of its own.
void remote_isolate(char **fields) {
  (void)fields;
  bool is_own = unshare(CLONE_NEWNET) == 0 || enter_own_namespaces();
  wire_send_fields(FRAME_ANSWER, 0, is_own ? "own" : "shared", NULL);
}

// ADDRESS PORT. A refusal counts as a way out: it may have come from the target itself. Only silence, a missing route
// and a firewall's own error count as none.
void remote_probe(char **fields) {
  struct sockaddr_in to = {.sin_family = AF_INET, .sin_port = htons(number(fields[1]))};
  int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0 || inet_pton(AF_INET, fields[0], &to.sin_addr) != 1)
    fail("cannot probe %s", fields[0]);
  int error = connect(fd, (struct sockaddr *)&to, sizeof to) < 0 ? errno : 0;
  if (error == EINPROGRESS && poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, PROBE_MS) > 0)
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
  close(fd);
  bool is_reached = error == 0 || error == ECONNREFUSED || error == ECONNRESET;
  errno = error;
  if (!is_reached && error != EINPROGRESS && error != ETIMEDOUT && error != ENETUNREACH && error != EHOSTUNREACH &&
      error != EPERM && error != EACCES)
    fail("cannot probe %s", fields[0]);
  wire_send_fields(FRAME_ANSWER, 0, is_reached ? "reached" : "unreached", NULL);
}

// Signals every process of a user, and so none of the machine's own.
void remote_signal_user(uid_t uid, int signal) {
  pid_t sender = fork();
  if (sender == 0)
    _exit(setuid(uid) < 0 || kill(-1, signal) < 0);
  // The box can stop a process of its own user.
  if (sender > 0)
    waitpid(sender, NULL, WUNTRACED);
}

// In the container's own control group, of either version.
bool remote_ran_out_of_memory(void) {
  return status_counter("/sys/fs/cgroup/memory.events", "oom_kill") ||
         status_counter("/sys/fs/cgroup/memory/memory.oom_control", "oom_kill");
}
