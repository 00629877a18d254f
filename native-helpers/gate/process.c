#include "gate/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/scoped.h"
#include "gate/layers.h"

#define BIT(signal) (1ULL << ((signal)-1))

static size_t read_proc(pid_t thread, const char *name, char *text, size_t size) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/%s", thread, name);
  scoped_fd fd = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);
  size_t length = got < 0 ? 0 : (size_t)got;
  text[length] = '\0';
  return length;
}

/** `label` starts with a newline, which the kernel escapes in the one field that a process can set. */
static unsigned long long field(const char *status, const char *label, int base) {
  const char *found = strstr(status, label);
  return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

bool is_told_to_end(pid_t thread) {
  char status[16384];
  if (read_proc(thread, "status", status, sizeof status) == 0)
    return true;
  unsigned long long pending = field(status, "\nSigPnd:", 16) | field(status, "\nShdPnd:", 16);
  unsigned long long ending = BIT(SIGHUP) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGKILL) | BIT(SIGTERM);
  return (pending & ~field(status, "\nSigBlk:", 16) & ending) != 0;
}

/** `paths` are the places of a call's paths among its arguments, counted from 1. */
static const struct call {
  long number;
  const char *kind;
  int paths[2];
} CALLS[] = {
    {SYS_chdir, "path", {0}},
    {SYS_faccessat, "path", {0}},
    {SYS_faccessat2, "path", {0}},
    {SYS_renameat2, "two-paths", {2, 4}},
    {SYS_linkat, "two-paths", {2, 4}},
    {SYS_unlinkat, "unlink", {2}},
    {SYS_mkdirat, "make", {0}},
    {SYS_mknodat, "make", {0}},
    {SYS_symlinkat, "make", {0}},
    {SYS_bind, "make", {0}},
    {SYS_openat, "open", {0}},
#ifdef SYS_renameat
    {SYS_renameat, "two-paths", {2, 4}},
#endif
#ifdef SYS_rename
    {SYS_rename, "two-paths", {1, 2}},
    {SYS_link, "two-paths", {1, 2}},
    {SYS_access, "path", {0}},
    {SYS_unlink, "unlink", {1}},
    {SYS_rmdir, "rmdir", {1}},
    {SYS_mkdir, "make", {0}},
    {SYS_mknod, "make", {0}},
    {SYS_symlink, "make", {0}},
#endif
};

/** Fills `words` with the call's number and first arguments. */
static struct call call_of(pid_t thread, unsigned long words[5]) {
  char text[160];
  read_proc(thread, "syscall", text, sizeof text);
  if (strncmp(text, "running", strlen("running")) == 0)
    return (struct call){.kind = "running"};
  char *rest = text;
  for (size_t i = 0; i < 5; i++)
    words[i] = strtoul(rest, &rest, 0);
  for (size_t i = 0; *text >= '0' && *text <= '9' && i < COUNT(CALLS); i++) {
    struct call call = CALLS[i];
    if (call.number == SYS_unlinkat && words[3] & AT_REMOVEDIR)
      call.kind = "rmdir";
    if (call.number == SYS_openat && words[3] & O_CREAT)
      call.kind = "create";
    if (call.number == (long)words[0])
      return call;
  }
  return (struct call){.kind = "other"};
}

const char *kind_of_call(pid_t thread) {
  unsigned long words[5];
  return call_of(thread, words).kind;
}

void describe_paths(struct message *message, pid_t thread) {
  unsigned long words[5];
  struct call call = call_of(thread, words);
  char text[PATH_MAX];
  snprintf(text, sizeof text, "/proc/%d/mem", thread);
  scoped_fd memory = open(text, O_RDONLY | O_CLOEXEC);
  for (size_t i = 0; i < COUNT(call.paths) && call.paths[i]; i++) {
    ssize_t got = pread(memory, text, sizeof text - 1, (off_t)words[call.paths[i]]);
    text[got < 0 ? 0 : got] = '\0';
    message_text(message, text);
  }
}

/** What is being looked for among the links in /proc. */
struct use {
  int gate;
  const char *path;
  bool through_gate;
};

static bool leads_to(int folder, const char *link, const struct use *use) {
  char text[PATH_MAX];
  ssize_t length = readlinkat(folder, link, text, sizeof text - 1);
  text[length < 0 ? 0 : length] = '\0';
  return is_within(text, use->path) && is_same_disk(folder, link, use->gate) == use->through_gate;
}

static bool any_entry(int parent, const char *name, bool (*test)(int, const char *, const struct use *),
                      const struct use *use) {
  int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *entries = fd < 0 ? NULL : fdopendir(fd);
  if (!entries) {
    close_scoped(&fd);
    return false;
  }
  bool found = false;
  for (const struct dirent *entry; !found && (entry = readdir(entries));)
    found = *entry->d_name >= '0' && *entry->d_name <= '9' && test(dirfd(entries), entry->d_name, use);
  closedir(entries);
  return found;
}

static bool process_uses(int processes, const char *id, const struct use *use) {
  scoped_fd process = openat(processes, id, O_PATH | O_CLOEXEC);
  // The helpers share our mounts, and hold files on the box's behalf.
  if (process < 0 || is_same_disk(process, "root/proc", processes))
    return false;
  return leads_to(process, "cwd", use) || (!use->through_gate && any_entry(process, "fd", leads_to, use));
}

bool is_entered_through(int gate, const char *path) {
  return any_entry(AT_FDCWD, "/proc", process_uses, &(struct use){gate, path, true});
}

bool is_used_directly(int gate, const char *path) {
  return any_entry(AT_FDCWD, "/proc", process_uses, &(struct use){gate, path, false});
}

void describe_process(struct message *message, pid_t thread) {
  char text[1024];
  read_proc(thread, "status", text, sizeof text);
  pid_t process = (pid_t)field(text, "\nTgid:", 10);
  message_number(message, process);
  message_text(message, kind_of_call(thread));
  read_proc(process, "comm", text, sizeof text);
  text[strcspn(text, "\n")] = '\0';
  message_text(message, text);
  message_append(message, text, read_proc(process, "cmdline", text, sizeof text) + 1);
}
