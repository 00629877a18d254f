//   vitrine-guest stdio              over its standard streams, inside some other sandbox
//   vitrine-guest text               the same, where its output passes only as text
//   vitrine-guest socket PATH        over a unix socket that it connects to
//   vitrine-guest vm serial|vsock    as a virtual machine's init
//   xdg-open URL                     under that name, as the box's browser
//   sudo COMMAND…                    under that name, in a box on an image
#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "common/clipboard.h"
#include "common/sudo.h"

enum { MAX_FIELDS = 8, LIMIT_CHECK_MS = 500 };

static int open_url(const char *url) {
  int fd = connect_to_path("/run/vitrine/open.sock");
  if (fd < 0 || dprintf(fd, "%s", url) < 0 || shutdown(fd, SHUT_WR) < 0) {
    perror("vitrine: cannot ask to open the address");
    return 1;
  }
  char answer[2048] = "";
  size_t length = 0;
  for (ssize_t count; (count = read(fd, answer + length, sizeof answer - 1 - length)) > 0;)
    length += (size_t)count;
  if (strcmp(answer, "ok") == 0)
    return 0;
  fprintf(stderr, "vitrine: %s\n", length ? answer : "the address was not opened");
  return 1;
}

static size_t split(char *payload, size_t length, char **fields) {
  size_t count = 0;
  if (!length || payload[length - 1] != '\0')
    fail("a frame's last field has no end");
  for (char *field = payload; field < payload + length; field += strlen(field) + 1) {
    if (count == MAX_FIELDS)
      fail("a frame has too many fields");
    fields[count++] = field;
  }
  return count;
}

static void obey(char **fields, size_t count) {
  if (count == 3 && strcmp(fields[0], "signal") == 0)
    command_signal(fields + 1);
  else if (count == 2 && strcmp(fields[0], "signal-all") == 0)
    command_signal_all((int)number(fields[1]));
  else if (count == 4 && strcmp(fields[0], "resize") == 0)
    command_resize(fields + 1);
  else if (count == 1 && strcmp(fields[0], "ports") == 0)
    status_send_ports();
  else if (count == 1 && strcmp(fields[0], "usage") == 0)
    status_send_usage();
  else if (count == 1 && strcmp(fields[0], "changes") == 0)
    changes_catch_up();
  else if (count == 1 && strcmp(fields[0], "flush") == 0)
    lasting_flush();
  else
    fail("unknown order %s", fields[0]);
}

static void handle(enum frame_type type, uint32_t channel, char *payload, size_t length) {
  char *fields[MAX_FIELDS] = {0};
  if (type == FRAME_STEP)
    step_run(fields, split(payload, length, fields));
  else if (type == FRAME_ORDER)
    obey(fields, split(payload, length, fields));
  else if (type == FRAME_OPEN && split(payload, length, fields) == 1)
    channel_dial(channel, (unsigned)number(fields[0]));
  else if (type == FRAME_DATA && channel == 0)
    upload_append(payload, length);
  else if (type >= FRAME_DATA && type <= FRAME_RESET)
    channel_receive(type, channel, payload, length);
  else
    fail("unknown frame %u", type);
}

static bool is_time_to_check_limits(void) {
  static long long last;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long long ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;
  if (ms - last < LIMIT_CHECK_MS)
    return false;
  last = ms;
  return true;
}

// EXIT is the last word: it follows all of the output and all of the file changes.
static void advance(bool child_changed) {
  static enum { RUNNING, FINISHING, REPORTED } stage;
  static int code;
  if (stage == RUNNING && is_time_to_check_limits() && command_limit_hit())
    command_signal_all(SIGKILL);
  if (stage == RUNNING && child_changed && command_has_ended(&code)) {
    channel_drain(CHANNEL_OUTPUT);
    channel_drain(CHANNEL_ERRORS);
    changes_finish();
    stage = FINISHING;
  }
  if (stage != REPORTED)
    commands_report();
  if (stage != FINISHING || channel_exists(CHANNEL_OUTPUT) || channel_exists(CHANNEL_ERRORS) ||
      channel_exists(CHANNEL_CHANGES))
    return;
  // This can be slow, and the project's changes matter more.
  lasting_finish();
  char text[16];
  snprintf(text, sizeof text, "%d", code);
  const char *limit = command_limit_hit();
  wire_send_fields(FRAME_EXIT, 0, text, limit ? limit : "", NULL);
  stage = REPORTED;
}

// Runs until the host closes the stream.
static _Noreturn void serve(int input, int output) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  struct rlimit files = {1 << 16, 1 << 19};
  if (setrlimit(RLIMIT_NOFILE, &files) < 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
  int children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  if (children < 0)
    fail("cannot watch for children");

  wire_open(input, output);
  for (;;) {
    static struct pollfd fds[3 + MAX_LISTENERS + 2 * MAX_CHANNELS];
    wire_flush();
    wire_watch(fds);
    fds[2] = (struct pollfd){.fd = children, .events = POLLIN};
    size_t channels = channels_watch(fds + 3);
    size_t listeners = listeners_watch(fds + 3 + channels);
    if (poll(fds, 3 + channels + listeners, channels_are_draining() ? 0 : LIMIT_CHECK_MS) < 0 && errno != EINTR)
      fail("cannot wait");
    listeners_serve(fds + 3 + channels, listeners);
    channels_serve(fds + 3, channels);
    if (fds[0].revents)
      wire_receive(handle);
    struct signalfd_siginfo info;
    advance(fds[2].revents && read(children, &info, sizeof info) > 0);
  }
}

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(basename(argv[0]), "xdg-open") == 0)
    return open_url(argv[1]);
  if (strcmp(basename(argv[0]), "sudo") == 0)
    return run_as_sudo(argc, argv);
  if (is_clipboard_tool(argv[0]))
    return stand_in_for_clipboard_tool(argv);
  bool is_text = argc == 2 && strcmp(argv[1], "text") == 0;
  if (is_text)
    wire_keep_to_seven_bits();
  if (is_text || (argc == 2 && strcmp(argv[1], "stdio") == 0))
    serve(STDIN_FILENO, STDOUT_FILENO);
  bool is_vm = argc == 3 && strcmp(argv[1], "vm") == 0 && getpid() == 1;
  if (is_vm || (argc == 3 && strcmp(argv[1], "socket") == 0)) {
    int fd = is_vm ? boot(argv[2]) : connect_to_path(argv[2]);
    if (fd < 0)
      fail("cannot reach the host over %s", argv[2]);
    serve(fd, fd);
  }
  fputs("usage: vitrine-guest stdio | text | socket PATH | vm serial|vsock\n       xdg-open URL\n", stderr);
  return 2;
}
