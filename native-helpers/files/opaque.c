// vitrine-opaque UPPER [COPY]: reads relative folder paths, each ended by NUL, and writes one byte for each: 'y' if the
// overlay marked that folder as hiding the one below it, else 'n'. The same folder in COPY gets the mark too.
// Node cannot read or write extended attributes.
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char OPAQUE[] = "user.overlay.opaque";

static bool write_text(const char *path, const char *text) {
  int file = open(path, O_WRONLY | O_CLOEXEC);
  if (file < 0)
    return false;
  bool written = write(file, text, strlen(text)) >= 0;
  close(file);
  return written;
}

static bool map_to_itself(const char *path, unsigned id) {
  char line[64];
  (void)snprintf(line, sizeof line, "%u %u 1", id, id);
  return write_text(path, line);
}

// A box can leave a folder with mode 000. In a user namespace of our own we may read our files whatever their modes.
static bool override_own_modes(void) {
  uid_t uid = geteuid();
  gid_t gid = getegid();
  return unshare(CLONE_NEWUSER) == 0 && write_text("/proc/self/setgroups", "deny") &&
         map_to_itself("/proc/self/uid_map", uid) && map_to_itself("/proc/self/gid_map", gid);
}

static int open_folder(int root, const char *path) {
  struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return (int)syscall(SYS_openat2, root, path, &how, sizeof how);
}

// 1, or a negated errno.
static int make_opaque(int root, const char *path) {
  int folder = open_folder(root, path);
  if (folder < 0)
    return -errno;
  int answer = fsetxattr(folder, OPAQUE, "y", 1, 0) < 0 ? -errno : 1;
  close(folder);
  return answer;
}

// 1 or 0, or a negated errno. The box may be changing the tree, so a path that has gone is simply not opaque.
static int is_opaque(int root, const char *path) {
  int folder = open_folder(root, path);
  if (folder < 0)
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -errno;
  char value = 0;
  int error = fgetxattr(folder, OPAQUE, &value, 1) < 0 ? errno : 0;
  close(folder);
  if (error != 0 && error != ENODATA && error != ERANGE)
    return -error;
  return value == 'y';
}

static int visit(int root, int copy, const char *path) {
  int answer = is_opaque(root, path);
  return answer == 1 && copy >= 0 ? make_opaque(copy, path) : answer;
}

int main(int argc, char **argv) {
  if (argc != 2 && argc != 3) {
    (void)fputs("usage: vitrine-opaque UPPER [COPY]\n", stderr);
    return 2;
  }
  int root = open(argv[1], O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  int copy = root >= 0 && argc == 3 ? open(argv[2], O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
  int answer = root < 0 || (argc == 3 && copy < 0) ? -errno : 0;
  char *path = NULL;
  size_t capacity = 0;
  while (answer >= 0 && getdelim(&path, &capacity, '\0', stdin) > 0) {
    answer = visit(root, copy, path);
    if (answer == -EACCES && override_own_modes())
      answer = visit(root, copy, path);
    if (answer >= 0)
      putchar(answer ? 'y' : 'n');
  }
  free(path);
  if (answer < 0)
    (void)fprintf(stderr, "%s\n", strerror(-answer));
  return answer < 0 || fflush(stdout) != 0;
}
