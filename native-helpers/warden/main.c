// vitrine-warden MARK CONTROL, for macOS, which has no container for processes. It stays outside a Seatbelt box, and
// ends all of its processes once standard input closes, as it does when the broker dies. Each line of input is an
// order, and gets one line in answer:
//
//   group PID      the command's process group
//   end SESSION    ends the box's processes in that session
//   freeze, thaw
//   members        their process ids
//   sockets PORT   see sockets.h
//
// vitrine-warden PID is for the self-test, which runs it inside a box: it prints that process's arguments if it can.
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysctl.h>

#include "common/scoped.h"
#include "warden/members.h"
#include "warden/sockets.h"

/** A process that is stuck in the kernel stays listed, and must not keep the box from ending. */
enum { MOST_SWEEPS = 1000, SWEEP_PAUSE_US = 1000 };
/** One sweep can miss a child that was born during it, if its parent has gone too. */
enum { CLEAN_SWEEPS = 3 };

static void send_signal(pid_t pid, int number) { kill(pid, number); }

static void print_pid(pid_t pid, int unused) {
  (void)unused;
  printf("%d ", pid);
}

/** The whole group at once, since a process that keeps forking would outrun single signals. */
static void kill_with_group(pid_t pid, int number) {
  // A group lies within one session, and a box shares none: its command starts in a new one.
  pid_t group = getpgid(pid);
  kill(group > 1 ? -group : pid, number);
}

static void kill_in_session(pid_t pid, int session) {
  if (getsid(pid) == session)
    kill_with_group(pid, SIGKILL);
}

static void end_all(struct box *box) {
  for (int sweep = 0, clean = 0; sweep < MOST_SWEEPS && clean < CLEAN_SWEEPS; sweep++) {
    if (visit_members(box, kill_with_group, SIGKILL) == 0) {
      clean++;
    } else {
      clean = 0;
      usleep(SWEEP_PAUSE_US);
    }
    // That group has been killed whole, and its number may now go to a stranger.
    box->group = 0;
  }
}

static void obey(struct box *box, const char *order, int number) {
  if (strcmp(order, "group") == 0) {
    box->group = number;
  } else if (strcmp(order, "end") == 0) {
    visit_members(box, kill_in_session, number);
  } else if (strcmp(order, "freeze") == 0) {
    for (int sweep = 0; sweep < CLEAN_SWEEPS; sweep++)
      visit_members(box, send_signal, SIGSTOP);
  } else if (strcmp(order, "thaw") == 0) {
    visit_members(box, send_signal, SIGCONT);
  } else if (strcmp(order, "members") == 0) {
    visit_members(box, print_pid, 0);
  } else if (strcmp(order, "sockets") == 0) {
    visit_members(box, print_sockets, number);
  }
}

/** Fails only where the question was not put properly. macOS answers EINVAL for a process that it will not show. */
static int print_arguments(pid_t pid) {
  static char text[1 << 20];
  size_t length = sizeof text;
  int name[] = {CTL_KERN, KERN_PROCARGS2, pid};
  if (sysctl(name, COUNT(name), text, &length, NULL, 0) != 0)
    return errno == EPERM || errno == EACCES || errno == EINVAL ? 0 : 1;
  fwrite(text, 1, length, stdout);
  return 0;
}

int main(int argc, char **argv) {
  if (argc == 2)
    return print_arguments((pid_t)strtol(argv[1], NULL, 10));
  if (argc != 3) {
    fputs("usage: vitrine-warden MARK CONTROL\n", stderr);
    return 2;
  }
  static const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE};
  for (size_t i = 0; i < COUNT(ignored); i++)
    signal(ignored[i], SIG_IGN);

  struct box box = {.mark = argv[1], .control = argv[2]};
  char line[64];
  while (fgets(line, sizeof line, stdin)) {
    char *rest = line + strcspn(line, " \n");
    int number = (int)strtol(rest, NULL, 10);
    *rest = '\0';
    obey(&box, line, number);
    putchar('\n');
    fflush(stdout);
  }
  end_all(&box);
  return 0;
}
