#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

unsigned long number(const char *text) {
  char *end;
  errno = 0;
  unsigned long value = strtoul(text, &end, 0);
  if (errno || end == text || *end)
    fail("%s is not a number", text);
  return value;
}

static bool write_to(int fd, const char *text) {
  if (fd < 0)
    return false;
  bool written = write(fd, text, strlen(text)) == (ssize_t)strlen(text);
  return close(fd) == 0 && written;
}

bool write_text(const char *path, const char *text) { return write_to(open(path, O_WRONLY | O_CLOEXEC), text); }

// A new folder belongs to its parent's owner, so that one made in the home folder is the person's to write in.
static void make_parents(const char *path) {
  char partial[PATH_MAX];
  struct stat parent = {0};
  snprintf(partial, sizeof partial, "%s", path);
  for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    if (stat(partial, &parent) < 0) {
      unlink(partial);
      if (mkdir(partial, 0755) == 0 && lchown(partial, parent.st_uid, parent.st_gid) < 0 && errno != EPERM &&
          errno != EINVAL)
        fail("cannot hand over %s", partial);
    }
    *slash = '/';
  }
}

// Whatever an earlier box left at the place, such as a link, gives way.
static void make_mount_point(const char *path, bool is_folder) {
  struct stat found;
  make_parents(path);
  if (lstat(path, &found) == 0) {
    if (is_folder ? S_ISDIR(found.st_mode) : !S_ISDIR(found.st_mode) && !S_ISLNK(found.st_mode))
      return;
    remove(path);
  }
  if ((is_folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) < 0)
    fail("cannot create %s", path);
}

// PATH MODE UID GID
static void step_folder(char **fields) {
  make_mount_point(fields[0], true);
  if (chown(fields[0], number(fields[2]), number(fields[3])) < 0 || chmod(fields[0], number(fields[1])) < 0)
    fail("cannot hand over %s", fields[0]);
}

// PATH MODE TEXT
static void step_file(char **fields) {
  make_parents(fields[0]);
  unlink(fields[0]);
  if (!write_to(open(fields[0], O_WRONLY | O_CREAT | O_CLOEXEC, (mode_t)number(fields[1])), fields[2]))
    fail("cannot write %s", fields[0]);
}

// PATH TEXT, for a setting of the kernel
static void step_set(char **fields) {
  if (!write_text(fields[0], fields[1]))
    fail("cannot set %s", fields[0]);
}

// PATH TARGET. One that a mount already shows, or that the image has a folder for, stays as it is.
static void step_link(char **fields) {
  make_parents(fields[0]);
  remove(fields[0]);
  if (symlink(fields[1], fields[0]) < 0 && errno != EEXIST && errno != EROFS)
    fail("cannot link %s", fields[0]);
}

// TYPE SOURCE TARGET read|write OPTIONS
static void step_mount(char **fields) {
  make_mount_point(fields[2], true);
  unsigned long flags = MS_NOSUID | MS_NOATIME | (strcmp(fields[3], "read") == 0 ? MS_RDONLY : 0);
  if (mount(fields[1], fields[2], fields[0], flags, fields[4]) < 0)
    fail("cannot mount %s at %s", fields[1], fields[2]);
}

// PATH, a mount to make read-only
static void step_seal(char **fields) {
  if (mount(NULL, fields[0], NULL, MS_BIND | MS_REMOUNT | MS_RDONLY | MS_NOSUID, NULL) < 0)
    fail("cannot make %s read-only", fields[0]);
}

// SOURCE TARGET read|write
static void step_bind(char **fields) {
  struct stat source;
  if (stat(fields[0], &source) < 0)
    fail("cannot find %s", fields[0]);
  make_mount_point(fields[1], S_ISDIR(source.st_mode));
  if (mount(fields[0], fields[1], NULL, MS_BIND, NULL) < 0)
    fail("cannot show %s", fields[1]);
  if (strcmp(fields[2], "read") == 0)
    step_seal(fields + 1);
}

// PATH
static void step_root(char **fields) {
  if (chdir(fields[0]) < 0 || mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0 || chdir("/") < 0)
    fail("cannot enter the root disk");
}

// HOSTNAME SECONDS MILLISECONDS
static void step_machine(char **fields) {
  struct timespec now = {(time_t)number(fields[1]), (long)number(fields[2]) * 1000000};
  if (sethostname(fields[0], strlen(fields[0])) < 0 || clock_settime(CLOCK_REALTIME, &now) < 0)
    fail("cannot set the machine's name and clock");
}

static const struct {
  const char *name;
  size_t fields;
  void (*run)(char **fields);
} steps[] = {
    {"folder", 4, step_folder},
    {"file", 3, step_file},
    {"set", 2, step_set},
    {"link", 2, step_link},
    {"mount", 5, step_mount},
    {"bind", 3, step_bind},
    {"seal", 1, step_seal},
    {"root", 1, step_root},
    {"machine", 3, step_machine},
    {"lasting", 1, lasting_begin},
    {"engine", 2, engine_offer},
    {"track", 2, changes_track},
    {"listen", 2, listeners_add},
    {"capture", 0, listeners_capture},
    {"user", 3, command_set_user},
    {"cgroup", 1, command_set_cgroup},
    {"filter", 1, command_set_filter},
    {"processes", 1, command_limit_processes},
    {"terminal", 2, command_add_terminal},
    {"keys", 0, keys_enable},
    {"variable", 1, command_add_variable},
    {"argument", 1, command_add_argument},
    {"start", 1, command_start},
    {"exec", 2, command_start_further},
    {"untrack", 1, changes_untrack},
    {"watch-memory", 0, command_watch_memory},
    {"keep", 1, upload_keep},
    {"need", 2, upload_need},
    {"unpack", 4, upload_unpack},
    {"settle", 0, upload_settle},
    {"become", 1, upload_become},
    {"lease", 1, remote_lease},
    {"isolate", 0, remote_isolate},
    {"probe", 2, remote_probe},
};

void step_run(char **fields, size_t count) {
  umask(022);
  for (size_t i = 0; i < COUNT(steps); i++) {
    if (strcmp(steps[i].name, fields[0]) == 0 && steps[i].fields == count - 1) {
      steps[i].run(fields + 1);
      return;
    }
  }
  errno = 0;
  fail("unknown step %s", fields[0]);
}
