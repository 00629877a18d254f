#include "gate/submount.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>

#include "common/mounts.h"
#include "common/scoped.h"
#include "gate/layers.h"

/** A program that is passing has a file open for an instant. */
#define ATTEMPTS 6
#define PAUSE_US 10000

static int open_folder(int parent, const char *name) { return open_beneath(parent, name, O_PATH | O_DIRECTORY); }

static int mount_in(int source, int parent, const char *name) {
  scoped_fd target = source < 0 || parent < 0 ? -1 : open_folder(parent, name);
  return target < 0 ? -1 : bind_onto(source, target, true);
}

int graft_with_submount(int vault, int source, int covered, const char *name) {
  static atomic_ulong count;
  char bench[24];
  snprintf(bench, sizeof bench, "%lu", ++count);
  scoped_fd served = open_folder(covered, name);
  scoped_fd beneath = served < 0 ? -1 : open_folder(source, name);
  if (beneath < 0 || mkdirat(vault, bench, 0700) < 0 || mount_in(source, vault, bench) < 0)
    return errno;
  scoped_fd tree = open_folder(vault, bench);
  return mount_in(served, tree, name) < 0 || bind_onto(tree, covered, true) < 0 ? errno : 0;
}

static bool is_same_file(int one, int other) {
  struct stat a;
  struct stat b;
  return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/** The processes here are the helpers, which share our mounts, and the box's. */
static int open_box_mounts(void) {
  scoped_fd own = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
  DIR *processes = own < 0 ? NULL : opendir("/proc");
  if (!processes)
    return -1;
  int found = -1;
  for (const struct dirent *entry; found < 0 && (entry = readdir(processes));) {
    char path[sizeof entry->d_name + sizeof "/ns/mnt"];
    snprintf(path, sizeof path, "%s/ns/mnt", entry->d_name);
    scoped_fd mounts = openat(dirfd(processes), path, O_RDONLY | O_CLOEXEC);
    if (mounts >= 0 && !is_same_file(mounts, own))
      found = take_fd(&mounts);
  }
  closedir(processes);
  return found;
}

/** Runs in a process of its own. The kernel refuses while a file there is open for writing. */
static bool freeze_inside(int mounts, const char *path, int top) {
  scoped_fd root = setns(mounts, CLONE_NEWNS) < 0 ? -1 : open("/", O_PATH | O_CLOEXEC);
  scoped_fd copy = root < 0 ? -1 : open_folder(root, path);
  if (copy < 0 || !is_same_file(copy, top))
    return false;
  for (int attempt = 1; make_read_only(copy) < 0; attempt++) {
    if (errno != EBUSY || attempt == ATTEMPTS)
      return false;
    usleep(PAUSE_US);
  }
  return true;
}

/** A mount's flags do not propagate, so it is the box's own copy that must be changed. */
static bool freeze(const char *path, int top) {
  scoped_fd mounts = open_box_mounts();
  pid_t child = mounts < 0 ? -1 : fork();
  if (child == 0)
    _exit(freeze_inside(mounts, path, top) ? 0 : 1);
  int status = -1;
  return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

int seal_graft(const char *path, int top, int covered) {
  bool frozen = freeze(path, top);
  if (cover_with(covered, top) < 0)
    return errno;
  return frozen ? 0 : ETXTBSY;
}
