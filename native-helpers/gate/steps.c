// The mounts that a box starts with, as electron/gate/layout.ts lists them.
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/mounts.h"
#include "common/scoped.h"
#include "gate/grafter.h"
#include "gate/message.h"

struct run {
  struct trees *trees;
  struct frame *fields;
  const char *path;
  /** A folder of the gate, kept from before a mount covered it. */
  int kept;
};

static int open_target(const struct run *run) { return open_beneath(run->trees->gate, run->path, O_PATH); }

static int mount_source(struct frame *fields, int target) {
  bool writable = frame_number(fields, 1);
  const char *path = frame_text(fields);
  const char *work = frame_text(fields);
  scoped_memory char **lower = frame_list(fields);
  if (!lower || target < 0)
    return -1;
  if (*lower)
    return overlay_onto(lower, path, work, target, writable);
  scoped_fd source = open_exact(AT_FDCWD, path);
  return source < 0 ? -1 : bind_onto(source, target, writable);
}

static int step_home(struct run *run) {
  struct trees *trees = run->trees;
  scoped_fd target = open_beneath(trees->vault, VAULT_HOME, O_PATH);
  if (mount_source(run->fields, target) < 0)
    return -1;
  free(trees->layers.home);
  trees->layers.home = must(strdup(run->path));
  return trees->layers.roots[LAYER_PRIVATE] = open_beneath(trees->vault, VAULT_HOME, O_PATH);
}

/** Lets the gate serve the project's files. With a source, those are a draft's. */
static int step_project(struct run *run) {
  struct trees *trees = run->trees;
  if (frame_number(run->fields, 1)) {
    scoped_fd target = open_beneath(trees->vault, VAULT_PROJECT, O_PATH);
    if (mount_source(run->fields, target) < 0)
      return -1;
    trees->layers.project = must(strdup(run->path));
    trees->layers.project_root = open_beneath(trees->vault, VAULT_PROJECT, O_PATH);
  }
  trees->project_path = must(strdup(run->path));
  return trees->project = open_target(run);
}

/** Mounts the person's files, or the draft's, on the gate. */
static int step_real(struct run *run) {
  bool writable = frame_number(run->fields, 1);
  scoped_fd source = layer_open(&run->trees->layers, LAYER_REAL, run->path, O_PATH);
  scoped_fd target = source < 0 ? -1 : open_target(run);
  return target < 0 ? -1 : bind_onto(source, target, writable);
}

static int step_mount(struct run *run) {
  scoped_fd target = open_target(run);
  return mount_source(run->fields, target);
}

/** Makes a mount point in the private home, in place of whatever else an earlier box left there. */
static int step_make(struct run *run) {
  mode_t type = letter_type(*frame_text(run->fields));
  const char *name = last_name(run->path);
  scoped_fd parent = layer_parent(&run->trees->layers, LAYER_PRIVATE, run->path, false);
  if (parent < 0)
    return -1;
  struct stat status;
  if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
    if ((status.st_mode & S_IFMT) == type)
      return 0;
    if (unlinkat(parent, name, S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0) < 0)
      return -1;
  }
  int result = S_ISDIR(type) ? mkdirat(parent, name, 0700) : mknodat(parent, name, S_IFREG | 0600, 0);
  return errno == EEXIST ? 0 : result;
}

static int step_private(struct run *run) {
  scoped_fd source = layer_open(&run->trees->layers, LAYER_PRIVATE, run->path, O_PATH | O_DIRECTORY);
  scoped_fd target = source < 0 ? -1 : open_target(run);
  return target < 0 ? -1 : bind_onto(source, target, true);
}

static int step_keep(struct run *run) {
  close_scoped(&run->kept);
  return run->kept = open_target(run);
}

/** Puts the folder that was kept back on top. */
static int step_return(struct run *run) {
  scoped_fd tree = (int)syscall(SYS_open_tree, run->kept, "", OPEN_TREE_CLONE | O_CLOEXEC | AT_EMPTY_PATH);
  scoped_fd target = tree < 0 ? -1 : open_target(run);
  if (target < 0)
    return -1;
  return (int)syscall(SYS_move_mount, tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

/** A mount point cannot be renamed or removed. */
static int step_fix(struct run *run) {
  bool writable = frame_number(run->fields, 1);
  scoped_fd target = open_target(run);
  if (target < 0)
    return errno == ENOENT ? 0 : -1;
  return bind_onto(target, target, writable);
}

static int step_hide(struct run *run) {
  scoped_fd target = open_target(run);
  struct stat status;
  if (target < 0 || fstat(target, &status) < 0)
    return errno == ENOENT ? 0 : -1;
  const char *name = S_ISDIR(status.st_mode) ? VAULT_EMPTY_FOLDER : VAULT_EMPTY_FILE;
  scoped_fd empty = open_beneath(run->trees->vault, name, O_PATH);
  return empty < 0 ? -1 : bind_onto(empty, target, false);
}

static const struct {
  const char *name;
  int (*run)(struct run *run);
} STEPS[] = {
    {"home", step_home},       {"mount", step_mount}, {"make", step_make}, {"private", step_private},
    {"project", step_project}, {"real", step_real},   {"keep", step_keep}, {"return", step_return},
    {"fix", step_fix},         {"hide", step_hide},
};

int run_steps(struct trees *trees, struct frame *steps, const char **failed) {
  struct run run = {.trees = trees, .fields = steps, .kept = -1};
  int error = 0;
  while (error == 0 && frame_has_more(steps)) {
    const char *name = frame_text(steps);
    *failed = run.path = frame_text(steps);
    size_t i = 0;
    while (i < COUNT(STEPS) && strcmp(STEPS[i].name, name) != 0)
      i++;
    errno = EPROTO;
    if (i == COUNT(STEPS) || STEPS[i].run(&run) < 0)
      error = errno ? errno : EPROTO;
  }
  close_scoped(&run.kept);
  return steps->broken ? EPROTO : error;
}
