#include "box/steps.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "box/namespace.h"
#include "box/report.h"
#include "common/mounts.h"
#include "common/scoped.h"

struct step {
  int root;
  const char *target;
  char **arguments;
  bool writable;
  /** The target may be made, with its parents, in place of whatever link a box left there. */
  bool create;
  /** A source or target that has gone is no error. */
  bool optional;
};

static bool has_type(int fd, mode_t type) {
  struct stat status;
  return fstat(fd, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

static int open_entry(int folder, const char *name, mode_t type, bool create) {
  scoped_fd found = open_exact(folder, name);
  if (!create || (found >= 0 && has_type(found, S_IFDIR) == (type == S_IFDIR)))
    return take_fd(&found);
  // What is in the way would otherwise keep every later box from starting. A folder with content is never removed.
  if (found >= 0 || errno == ELOOP)
    unlinkat(folder, name, found >= 0 && type != S_IFDIR ? AT_REMOVEDIR : 0);
  int made = type == S_IFDIR ? mkdirat(folder, name, 0755) : mknodat(folder, name, S_IFREG | 0600, 0);
  return made < 0 && errno != EEXIST ? -1 : open_exact(folder, name);
}

/** Walks to the target's folder one name at a time, through no link, and points `name` at the last part. */
static int open_parent(const struct step *step, const char **name) {
  scoped_fd folder = fcntl(step->root, F_DUPFD_CLOEXEC, 0);
  *name = step->target + 1;
  for (const char *slash; folder >= 0 && (slash = strchr(*name, '/')); *name = slash + 1) {
    char part[NAME_MAX + 1] = "";
    errno = ENAMETOOLONG;
    if (slash - *name > NAME_MAX)
      return -1;
    memcpy(part, *name, (size_t)(slash - *name));
    scoped_fd above = take_fd(&folder);
    folder = open_entry(above, part, S_IFDIR, step->create);
  }
  return take_fd(&folder);
}

static int open_target(const struct step *step, mode_t type) {
  const char *name = NULL;
  scoped_fd folder = open_parent(step, &name);
  return folder < 0 ? -1 : open_entry(folder, name, type, step->create);
}

static int create_file(const struct step *step) {
  const char *name = NULL;
  scoped_fd folder = open_parent(step, &name);
  return folder < 0 ? -1 : openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
}

static int do_bind(const struct step *step) {
  scoped_fd source = open_exact(AT_FDCWD, step->arguments[0]);
  if (source < 0)
    return -1;
  scoped_fd target = open_target(step, has_type(source, S_IFDIR) ? S_IFDIR : S_IFREG);
  return target < 0 ? -1 : bind_onto(source, target, step->writable);
}

static int do_device(const struct step *step) {
  scoped_fd source = open_exact(AT_FDCWD, step->arguments[0]);
  if (source < 0)
    return -1;
  scoped_fd target = open_target(step, S_IFREG);
  return target < 0 ? -1 : device_onto(source, target);
}

/** Covers the root itself with an image. This comes first, before anything else has been given the root. */
static int cover_root(const struct step *step) {
  char **arguments = step->arguments;
  if (overlay_onto(arguments + 2, arguments[0], arguments[1], step->root, true) < 0)
    return -1;
  scoped_fd covered = open_exact(step->root, "../root");
  return covered < 0 ? -1 : dup3(covered, step->root, O_CLOEXEC);
}

static int do_overlay(const struct step *step) {
  if (strcmp(step->target, "/") == 0)
    return cover_root(step);
  scoped_fd target = open_target(step, S_IFDIR);
  char **arguments = step->arguments;
  return target < 0 ? -1 : overlay_onto(arguments + 2, arguments[0], arguments[1], target, step->writable);
}

static int do_tmpfs(const struct step *step) {
  scoped_fd target = open_target(step, S_IFDIR);
  return target < 0 ? -1 : tmpfs_onto(step->arguments[0], target);
}

static int do_folder(const struct step *step) {
  scoped_fd target = open_target(step, S_IFDIR);
  return target < 0 ? -1 : 0;
}

static int do_file(const struct step *step) {
  scoped_fd file = create_file(step);
  return file >= 0 && write_all(file, step->arguments[0], strlen(step->arguments[0])) ? 0 : -1;
}

static int do_copy(const struct step *step) {
  scoped_fd source = open(step->arguments[0], O_RDONLY | O_CLOEXEC);
  if (source < 0)
    return -1;
  scoped_fd file = create_file(step);
  return file < 0 || sendfile(file, source, NULL, INT_MAX) < 0 ? -1 : 0;
}

static int do_link(const struct step *step) {
  const char *name = NULL;
  scoped_fd folder = open_parent(step, &name);
  if (folder < 0)
    return -1;
  char old[PATH_MAX] = "";
  // The private home keeps links from earlier boxes. Anything else that is there already stays.
  if (readlinkat(folder, name, old, sizeof old - 1) > 0 && strcmp(old, step->arguments[0]) != 0)
    unlinkat(folder, name, 0);
  return symlinkat(step->arguments[0], folder, name) < 0 && errno != EEXIST && errno != EROFS ? -1 : 0;
}

/** A mount point cannot be renamed or removed. */
static int do_pin(const struct step *step) {
  scoped_fd target = open_target(step, 0);
  // A link cannot be a mount point, and linking .git/hooks to a folder in the project is ordinary.
  if (target < 0 && errno == ELOOP && step->optional)
    return 0;
  return target < 0 ? -1 : bind_onto(target, target, step->writable);
}

static int do_hide(const struct step *step) {
  scoped_fd target = open_target(step, 0);
  if (target < 0)
    return -1;
  scoped_fd blank = open_exact(step->root, has_type(target, S_IFDIR) ? BLANK_FOLDER : BLANK_FILE);
  return blank < 0 ? -1 : bind_onto(blank, target, false);
}

static const struct {
  const char *name;
  size_t arguments;
  int (*apply)(const struct step *);
} kinds[] = {
    {"bind", 1, do_bind}, {"overlay", 3, do_overlay}, {"tmpfs", 1, do_tmpfs}, {"folder", 0, do_folder},
    {"file", 1, do_file}, {"copy", 1, do_copy},       {"link", 1, do_link},   {"pin", 0, do_pin},
    {"hide", 0, do_hide}, {"device", 1, do_device},
};

static int apply(const char *kind, const struct step *step) {
  size_t given = 0;
  while (step->arguments[given])
    given++;
  for (size_t i = 0; i < COUNT(kinds); i++) {
    if (strcmp(kind, kinds[i].name) == 0 && given >= kinds[i].arguments)
      return kinds[i].apply(step);
  }
  errno = EPROTO;
  return -1;
}

void steps_apply(struct frame *frame, int root) {
  while (frame_has_more(frame)) {
    const char *kind = frame_text(frame);
    const char *target = frame_text(frame);
    const char *flags = frame_text(frame);
    scoped_memory char **arguments = frame_list(frame);
    errno = EPROTO;
    if (!arguments || *target != '/')
      fail("request");
    struct step step = {root, target, arguments, strchr(flags, 'w'), strchr(flags, 'c'), strchr(flags, 'o')};
    if (apply(kind, &step) < 0 && !(step.optional && (errno == ENOENT || errno == ENOTDIR)))
      fail(target);
  }
}
