// vitrine-init: process 1 of a box. It starts the box's commands, signals them, and reports their true status. When it
// exits, the kernel ends everything else in the box; it does so as soon as its channel to the helper ends.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>

#include "box/init/command.h"
#include "box/init/open-url.h"
#include "box/inside.h"
#include "box/loopback.h"
#include "common/clipboard.h"
#include "common/descriptors.h"
#include "common/frames.h"
#include "common/sessions.h"

struct child {
  /** Also the number of its session, which can outlive it. */
  pid_t pid;
  bool is_running;
  /** Held until the end, so that the helper sees a hang-up only when all output has been written. */
  int terminal;
};

struct init {
  bool is_confined;
  /** The main command has exited. A `run` that crossed the news on its way starts nothing. */
  bool is_over;
  struct child children[LAST_COMMAND + 1];
};

static _Noreturn void die(const char *what) {
  perror(what);
  _exit(1);
}

static void tell(struct note note, const int *fds, size_t count) {
  if (!send_with_fds(FD_CHANNEL, &note, sizeof note, fds, count))
    _exit(1);
}

static int listen_on(const void *address, socklen_t size) {
  int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0 || bind(fd, (const struct sockaddr *)address, size) < 0 || listen(fd, SOMAXCONN) < 0)
    die("listen");
  return fd;
}

/** Made here because without outer namespaces the helper cannot reach into the box. */
static void offer_listeners(void) {
  struct sockaddr_in proxy = {
      .sin_family = AF_INET, .sin_port = htons(PROXY_PORT), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr_un urls = {.sun_family = AF_UNIX, .sun_path = OPEN_URL_SOCKET};
  struct sockaddr_un signing = {.sun_family = AF_UNIX, .sun_path = SIGNING_SOCKET};
  int fds[] = {listen_on(&proxy, sizeof proxy), listen_on(&urls, sizeof urls), listen_on(&signing, sizeof signing)};
  tell((struct note){.kind = NOTE_READY}, fds, COUNT(fds));
  for (size_t i = 0; i < COUNT(fds); i++)
    close(fds[i]);
}

static int open_terminal(const struct winsize *size, int *far_side) {
  scoped_fd master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
  struct termios modes;
  if (master < 0 || unlockpt(master) < 0 || ioctl(master, TIOCSWINSZ, size) < 0 || tcgetattr(master, &modes) < 0)
    return -1;
  modes.c_iflag |= IUTF8;
  *far_side = ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
  return *far_side < 0 || tcsetattr(master, TCSANOW, &modes) < 0 ? -1 : take_fd(&master);
}

static void confine(struct init *init, struct frame *frame) {
  bool may_nest = frame_number(frame, 1);
  rlim_t processes = (rlim_t)frame_number(frame, INT32_MAX);
  bool has_mask = frame_number(frame, 1);
  mode_t mask = (mode_t)frame_number(frame, 0777);
  if (has_mask)
    umask(mask);
  if (frame->broken || !commands_confine(may_nest, processes))
    die("the box could not be confined");
  init->is_confined = true;
}

static void run(struct init *init, struct frame *frame, int *pipes) {
  int32_t number = (int32_t)frame_number(frame, LAST_COMMAND);
  struct winsize size = {0};
  size.ws_col = (unsigned short)frame_number(frame, UINT16_MAX);
  size.ws_row = (unsigned short)frame_number(frame, UINT16_MAX);
  const char *folder = frame_text(frame);
  scoped_memory char **arguments = frame_list(frame);
  scoped_memory char **environment = frame_list(frame);
  struct child *child = &init->children[number];
  if (frame->broken || !arguments[0] || child->is_running || !init->is_confined)
    _exit(1);

  if (number == MAIN_COMMAND && chdir(folder) < 0) {
    tell((struct note){.kind = NOTE_NO_FOLDER, .value = errno}, NULL, 0);
    return;
  }
  scoped_fd terminal = -1;
  scoped_fd master = size.ws_col ? open_terminal(&size, &terminal) : -1;
  pid_t pid = size.ws_col && master < 0 ? -1 : fork();
  if (pid == 0) {
    int *streams = master < 0 ? pipes : (int[]){terminal, terminal, terminal};
    command_exec(&(struct command){folder, arguments, environment, streams, master >= 0});
  }
  if (pid < 0) {
    tell((struct note){.kind = NOTE_NOT_STARTED, .command = number, .value = errno}, NULL, 0);
    return;
  }
  *child = (struct child){.pid = pid, .is_running = true, .terminal = take_fd(&terminal)};
  tell((struct note){.kind = NOTE_STARTED, .command = number}, &master, master >= 0);
}

static void run_on_next_pipes(struct init *init, struct frame *frame) {
  int pipes[MAX_PASSED_FDS];
  char byte = 0;
  if (receive_with_fds(FD_CHANNEL, &byte, 1, pipes) != 1)
    _exit(0);
  if (!init->is_over)
    run(init, frame, pipes);
  for (size_t i = 0; i < COUNT(pipes); i++)
    close_scoped(&pipes[i]);
}

/** The signals that a terminal sends go where it would send them: to the whole group. */
static void signal_command(const struct child *child, int number) {
  bool to_group = number == SIGINT || number == SIGQUIT || number == SIGHUP;
  if (child->is_running && (!to_group || kill(-child->pid, number) < 0))
    kill(child->pid, number);
  if (child->pid > 0 && number == SIGKILL)
    kill_session(child->pid);
}

static void obey(struct init *init) {
  struct frame frame;
  if (!frame_read(FD_CHANNEL, &frame))
    _exit(0);
  const char *verb = frame_text(&frame);
  if (strcmp(verb, "confine") == 0) {
    confine(init, &frame);
  } else if (strcmp(verb, "run") == 0) {
    run_on_next_pipes(init, &frame);
  } else if (strcmp(verb, "signal") == 0) {
    const struct child *child = &init->children[frame_number(&frame, LAST_COMMAND)];
    signal_command(child, (int)frame_number(&frame, NSIG));
  } else if (strcmp(verb, "dial") == 0) {
    int32_t request = (int32_t)frame_number(&frame, INT32_MAX);
    scoped_fd fd = dial_loopback((uint16_t)frame_number(&frame, UINT16_MAX));
    tell((struct note){.kind = NOTE_DIALLED, .value = request}, &fd, fd >= 0);
  }
  frame_free(&frame);
}

static void let_go(struct child *child) {
  if (child->is_running)
    close_scoped(&child->terminal);
  child->is_running = false;
}

static void on_exit_of(struct init *init, int32_t number, int status) {
  struct note note = {.kind = NOTE_EXITED, .command = number};
  note.value = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  if (number == MAIN_COMMAND) {
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
      note.extra++;
    for (size_t i = 0; i < COUNT(init->children); i++)
      let_go(&init->children[i]);
    init->is_over = true;
  }
  let_go(&init->children[number]);
  tell(note, NULL, 0);
}

static void reap(struct init *init) {
  int status = 0;
  for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
    // A command that asks to be traced by its parent is reported here as stopped.
    for (int32_t number = 0; number <= LAST_COMMAND && !WIFSTOPPED(status); number++) {
      if (init->children[number].is_running && init->children[number].pid == pid)
        on_exit_of(init, number, status);
    }
  }
}

int main(int count, char **arguments) {
  if (getpid() != 1)
    return is_clipboard_tool(arguments[0]) ? stand_in_for_clipboard_tool(arguments) : open_url(count, arguments);
  // The box runs as the same user. This keeps it from tracing init or opening its descriptors through /proc.
  if (prctl(PR_SET_DUMPABLE, 0) < 0 || syscall(SYS_close_range, FD_FILTER, ~0U, 0) < 0)
    die("init");
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  struct pollfd watched[] = {
      {.fd = FD_CHANNEL, .events = POLLIN},
      {.fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), .events = POLLIN},
  };
  if (watched[1].fd < 0)
    die("signalfd");
  offer_listeners();

  for (struct init init = {0};;) {
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0)
      die("poll");
    if (watched[0].revents)
      obey(&init);
    struct signalfd_siginfo received[8];
    if (watched[1].revents && read(watched[1].fd, received, sizeof received) > 0)
      reap(&init);
  }
}
