#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "common/sessions.h"

struct list {
  char **items;
  size_t count;
};

// What every command of the box is subject to.
static struct {
  // How a command gets its ids: as they are, by setuid, or as a user namespace's view of the helper's own.
  enum { KEEP, SWITCH, MAP } identity;
  uid_t uid;
  gid_t gid;
  char cgroup[256];
  struct sock_fprog filter;
  size_t most_processes;
  bool had_too_many;
  // No process outside the box has its user.
  bool has_own_user;
  bool watches_memory;
} box;

// What the steps have said about the command that is started next.
static struct {
  struct list arguments, variables;
  struct winsize size;
} next;

struct command {
  // Input, output and errors.
  uint32_t channels[3];
  int terminal, terminal_slave, keys;
  // Also the number of its session, which can outlive it.
  pid_t pid;
  enum { GONE, RUNNING, EXITED, REPORTED } stage;
  bool was_killed;
  int code;
};

static struct command commands[1 + MAX_COMMANDS];
static struct command *const main_command = &commands[0];

static struct command *find(unsigned long input) {
  for (size_t i = 0; i < COUNT(commands); i++)
    if (commands[i].pid > 0 && commands[i].channels[0] == input)
      return &commands[i];
  return NULL;
}

static void append(struct list *list, const char *text) {
  size_t size = strlen(text) + 1;
  list->items = allocate(list->items, (list->count + 2) * sizeof *list->items);
  list->items[list->count++] = memcpy(allocate(NULL, size), text, size);
  list->items[list->count] = NULL;
}

static void clear(struct list *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->items[i]);
  free((void *)list->items);
  *list = (struct list){0};
}

void command_add_argument(char **fields) { append(&next.arguments, fields[0]); }
void command_add_variable(char **fields) { append(&next.variables, fields[0]); }
void command_set_cgroup(char **fields) { snprintf(box.cgroup, sizeof box.cgroup, "%s", fields[0]); }

// HEX, a seccomp filter in classic BPF
void command_set_filter(char **fields) {
  size_t size = strlen(fields[0]) / 2;
  unsigned char *bytes = allocate(box.filter.filter, size + 1);
  for (size_t i = 0; i < size; i++)
    bytes[i] = (unsigned char)strtoul((char[]){fields[0][2 * i], fields[0][2 * i + 1], '\0'}, NULL, 16);
  box.filter = (struct sock_fprog){(unsigned short)(size / sizeof(struct sock_filter)), (struct sock_filter *)bytes};
}

// COUNT, for a kernel with no cgroups. It is checked from time to time, so a burst can pass it briefly.
void command_limit_processes(char **fields) { box.most_processes = number(fields[0]); }

void command_watch_memory(char **fields) {
  (void)fields;
  box.watches_memory = true;
}

// UID GID switch|own|map
void command_set_user(char **fields) {
  box.uid = number(fields[0]);
  box.gid = number(fields[1]);
  box.identity = strcmp(fields[2], "map") == 0 ? MAP : SWITCH;
  box.has_own_user = strcmp(fields[2], "own") == 0;
}

static struct winsize size_of(char **fields) {
  return (struct winsize){.ws_col = number(fields[0]), .ws_row = number(fields[1])};
}

// COLUMNS ROWS
void command_add_terminal(char **fields) { next.size = size_of(fields); }

// COMMAND COLUMNS ROWS
void command_resize(char **fields) {
  const struct command *command = find(number(fields[0]));
  struct winsize size = size_of(fields + 1);
  if (command && command->terminal >= 0 && ioctl(command->terminal, TIOCSWINSZ, &size) == 0)
    keys_signal_foreground(command->keys, SIGWINCH);
}

size_t command_filter_input(uint32_t channel, char *bytes, size_t length) {
  const struct command *command = find(channel);
  return command ? keys_filter(command->keys, command->terminal, bytes, length) : length;
}

static const char *in_cgroup(const char *name) {
  static char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", box.cgroup, name);
  return path;
}

static bool map_user(void) {
  char uids[48];
  char gids[48];
  snprintf(uids, sizeof uids, "%u %u 1\n", box.uid, getuid());
  snprintf(gids, sizeof gids, "%u %u 1\n", box.gid, getgid());
  if (unshare(CLONE_NEWUSER) < 0)
    return false;
  // gVisor has no such file, and does not ask for it.
  write_text("/proc/self/setgroups", "deny");
  return write_text("/proc/self/uid_map", uids) && write_text("/proc/self/gid_map", gids);
}

static bool become_user(void) {
  if (box.identity == MAP && !map_user())
    return false;
  // What the helper was given for its own work would otherwise pass to the command.
  prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
  // A person who is root gets root's id and none of its powers.
  for (int capability = 0; box.identity != KEEP && prctl(PR_CAPBSET_DROP, capability) == 0;)
    capability++;
  if (box.identity == SWITCH && (setgroups(0, NULL) < 0 || setgid(box.gid) < 0 || setuid(box.uid) < 0))
    return false;
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
}

static _Noreturn void give_up(int code, const char *what, const char *why) {
  dprintf(STDERR_FILENO, "vitrine: %s: %s\n", what, why);
  _exit(code);
}

static _Noreturn void run(const int streams[3], int keys, const char *cwd) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  for (int each = 1; each < NSIG; each++)
    signal(each, SIG_DFL);
  setsid();
  for (int fd = 0; fd < 3; fd++) {
    dup2(streams[fd], fd);
    // So that /dev/stdout can be opened.
    if (box.identity == SWITCH && fchown(fd, box.uid, box.gid) < 0)
      give_up(125, "cannot hand over the standard streams", strerror(errno));
  }
  if (next.size.ws_col && ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
    give_up(125, "cannot take the terminal", strerror(errno));
  keys_join_session(keys);
  // With the helper's descriptors gone there is nothing to hide, and a hidden process could not write its own id maps.
  closefrom(STDERR_FILENO + 1);
  prctl(PR_SET_DUMPABLE, 1);
  if (*box.cgroup && !write_text(in_cgroup("cgroup.procs"), "0"))
    give_up(125, "cannot apply the limits", strerror(errno));
  if (!become_user())
    give_up(125, "cannot become the box's user", strerror(errno));
  if (box.filter.filter && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &box.filter) < 0)
    give_up(125, "cannot filter system calls", strerror(errno));
  if (chdir(cwd) < 0)
    give_up(125, cwd, strerror(errno));
  environ = next.variables.items;
  execvp(next.arguments.items[0], next.arguments.items);
  bool is_missing = errno == ENOENT || errno == ENOTDIR;
  give_up(is_missing ? 127 : 126, next.arguments.items[0], is_missing ? "command not found" : strerror(errno));
}

static void let_go(int *fd) {
  if (*fd >= 0)
    close(*fd);
  *fd = -1;
}

static void close_terminal(struct command *command) {
  let_go(&command->terminal);
  let_go(&command->terminal_slave);
  let_go(&command->keys);
}

// `ours` become the channels. The slave stays open here: a program may close it and open /dev/tty later.
static bool open_terminal(struct command *command, int ours[3], int theirs[3]) {
  char name[64];
  command->terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (command->terminal < 0 || unlockpt(command->terminal) < 0 ||
      ptsname_r(command->terminal, name, sizeof name) != 0 ||
      (command->terminal_slave = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
    return false;
  struct termios settings;
  if (tcgetattr(command->terminal_slave, &settings) == 0) {
    settings.c_iflag |= IUTF8;
    tcsetattr(command->terminal_slave, TCSANOW, &settings);
  }
  ioctl(command->terminal, TIOCSWINSZ, &next.size);
  for (int fd = 0; fd < 3; fd++) {
    if ((theirs[fd] = fcntl(command->terminal_slave, F_DUPFD_CLOEXEC, 3)) < 0 ||
        (fd != STDERR_FILENO && (ours[fd] = fcntl(command->terminal, F_DUPFD_CLOEXEC, 3)) < 0))
      return false;
  }
  return true;
}

static bool open_pipes(int ours[3], int theirs[3]) {
  for (int fd = 0; fd < 3; fd++) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
      return false;
    theirs[fd] = ends[fd != STDIN_FILENO];
    ours[fd] = ends[fd == STDIN_FILENO];
  }
  return true;
}

// Starts what `next` describes, on three channels `step` apart. Returns 0, or the errno of what prevented it.
static int start(struct command *command, uint32_t input, uint32_t step, const char *cwd) {
  *command = (struct command){{input, input + step, input + 2 * step}, .terminal = -1, .terminal_slave = -1};
  int ours[] = {-1, -1, -1};
  int theirs[] = {-1, -1, -1};
  int keys[] = {-1, -1};
  bool opened = next.size.ws_col ? open_terminal(command, ours, theirs) && keys_open(keys) : open_pipes(ours, theirs);
  command->pid = opened ? fork() : -1;
  if (command->pid == 0)
    run(theirs, keys[0], cwd);
  int error = command->pid < 0 ? errno : 0;
  command->keys = keys[1];
  let_go(&keys[0]);
  for (int fd = 0; fd < 3; fd++) {
    let_go(&theirs[fd]);
    if (error)
      let_go(&ours[fd]);
    else if (ours[fd] >= 0)
      channel_add(command->channels[fd], ours[fd], fd == STDIN_FILENO ? FROM_HOST : TO_HOST);
  }
  if (error)
    close_terminal(command);
  else
    command->stage = RUNNING;
  return error;
}

static void forget_next(void) {
  clear(&next.arguments);
  clear(&next.variables);
  next.size = (struct winsize){0};
}

// CWD
void command_start(char **fields) {
  errno = 0;
  if (main_command->pid || !next.arguments.count)
    fail("there is no command to start");
  changes_take_baseline();
  // Where the command shares the helper's user, it still cannot borrow the helper's descriptors.
  prctl(PR_SET_DUMPABLE, 0);
  if ((errno = start(main_command, CHANNEL_INPUT, 1, fields[0])))
    fail("cannot start the command");
  forget_next();
  wire_send_fields(FRAME_STARTED, 0, listeners_are_capturing() ? "captured" : "proxied", NULL);
  changes_start();
}

static void tell_host(uint32_t input, const char *event, const char *value) {
  char command[16];
  snprintf(command, sizeof command, "%u", input);
  wire_send_fields(FRAME_COMMAND, 0, command, event, value, NULL);
}

// Takes the places in turn, so that the jobs of a command that has just ended can still be killed by its number.
static struct command *vacant(void) {
  static size_t turn;
  for (size_t tried = 0; tried < MAX_COMMANDS; tried++) {
    struct command *command = &commands[1 + turn++ % MAX_COMMANDS];
    if (command->stage == GONE)
      return command;
  }
  return NULL;
}

// COMMAND CWD
void command_start_further(char **fields) {
  uint32_t input = (uint32_t)number(fields[0]);
  struct command *command = vacant();
  // Once the main command has ended, the box is on its way out, and that is the host's answer.
  if (main_command->stage == RUNNING) {
    int error = command && next.arguments.count && channels_have_room(3) ? start(command, input, 2, fields[1]) : EAGAIN;
    tell_host(input, error ? "refused" : "started", error ? strerror(error) : "");
  }
  forget_next();
}

// The status follows the command's own output, so that the box's end cannot cut that short unnoticed.
static void report(struct command *command) {
  const uint32_t *channels = command->channels;
  bool has_unsent = command->terminal >= 0 ? channel_exists(channels[1])
                                           : channel_has_unsent(channels[1]) || channel_has_unsent(channels[2]);
  if (has_unsent && !command->was_killed)
    return;
  char code[16];
  snprintf(code, sizeof code, "%d", command->code);
  tell_host(channels[0], "exited", code);
  channel_abort(channels[0]);
  command->stage = REPORTED;
}

void commands_report(void) {
  for (struct command *command = commands + 1; command < commands + COUNT(commands); command++) {
    if (command->stage == EXITED)
      report(command);
    if (command->stage == REPORTED && !channel_exists(command->channels[1])) {
      close_terminal(command);
      command->stage = GONE;
    }
  }
}

// COMMAND SIGNAL
void command_signal(char **fields) {
  struct command *command = find(number(fields[0]));
  int signal = (int)number(fields[1]);
  // The signals that a terminal sends go where it would send them: to the whole group.
  bool to_group = signal == SIGINT || signal == SIGQUIT || signal == SIGHUP;
  if (command && command->stage == RUNNING && (!to_group || kill(-command->pid, signal) < 0))
    kill(command->pid, signal);
  if (command && signal == SIGKILL) {
    command->was_killed = true;
    kill_session(command->pid);
  }
}

// Only first in a PID namespace, or next after its init, does "every process" mean the box and nothing else.
static bool is_alone(void) { return getpid() <= 2; }

void command_signal_all(int signal) {
  if (main_command->pid > 0 && is_alone())
    kill(-1, signal);
  else if (main_command->pid > 0 && box.has_own_user)
    remote_signal_user(box.uid, signal);
  for (size_t i = 0; !is_alone() && i < COUNT(commands); i++)
    if (commands[i].stage != GONE)
      kill(-commands[i].pid, signal);
}

static void on_exit_of(struct command *command, int status) {
  command->stage = EXITED;
  command->code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  if (command != main_command && command->terminal >= 0)
    channel_drain(command->channels[1]);
}

bool command_has_ended(int *code) {
  int status;
  pid_t pid;
  while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
    // Those that die with the box are not reported: the host says why they did.
    for (size_t i = 0; main_command->stage == RUNNING && i < COUNT(commands); i++)
      if (commands[i].stage == RUNNING && commands[i].pid == pid)
        on_exit_of(&commands[i], status);
  }
  if (main_command->stage != EXITED)
    return false;
  command_signal_all(SIGKILL);
  *code = main_command->code;
  return pid < 0 || !(is_alone() || box.has_own_user);
}

const char *command_limit_hit(void) {
  // The helper is one of them.
  if (box.most_processes && status_count_processes() > box.most_processes + 1)
    box.had_too_many = true;
  if (box.watches_memory && remote_ran_out_of_memory())
    return "memory";
  if (!*box.cgroup)
    return box.had_too_many ? "pids" : NULL;
  if (status_counter(in_cgroup("memory.events"), "oom_kill"))
    return "memory";
  return status_counter(in_cgroup("pids.events"), "max") ? "pids" : NULL;
}
