// Making, removing and renaming names.
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "common/scoped.h"
#include "gate/entries.h"

/** Two of these, in hexadecimal, fit in a frame. */
#define MAX_INSPECTED_BYTES ((size_t)1 << 20)

static int parent_of(const struct question *question, const struct place *place, enum layer layer, bool make) {
  return layer_parent(&question->gate->layers, layer, place->path, make);
}

static struct node *known_at(const struct question *question, const struct place *place) {
  return node_find(&question->gate->nodes, place->node, last_name(place->path));
}

static int finish_make(struct question *question, const struct answer *answer) {
  scoped_fd parent = parent_of(question, &question->first, answer->layer, true);
  if (parent < 0)
    return errno;
  const char *name = last_name(question->first.path);
  mode_t mode = question->mode;
  int result = S_ISDIR(mode)   ? mkdirat(parent, name, mode & 01777)
               : S_ISLNK(mode) ? symlinkat(question->data, parent, name)
                               : mknodat(parent, name, mode & (S_IFMT | 0777), 0);
  return result < 0 ? errno : reply_entry(question, &question->first, answer->layer, answer->flags);
}

static void make(fuse_req_t request, const char *operation, fuse_ino_t parent, const char *name, mode_t mode,
                 const char *link) {
  struct question *question = question_new(request, operation, finish_make, parent, name);
  question->mode = mode;
  question->data = must(strdup(link));
  ask(question, NULL);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode) {
  make(request, "mkdir", parent, name, S_IFDIR | mode, "");
}

static void on_symlink(fuse_req_t request, const char *link, fuse_ino_t parent, const char *name) {
  make(request, "symlink", parent, name, S_IFLNK, link);
}

static void on_mknod(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode, dev_t device) {
  (void)device;
  if (S_ISREG(mode) || S_ISFIFO(mode) || S_ISSOCK(mode)) {
    make(request, "mknod", parent, name, mode, "");
  } else {
    fuse_reply_err(request, EPERM);
  }
}

static int finish_remove(struct question *question, const struct answer *answer) {
  if (answer->layer != LAYER_NONE) {
    scoped_fd parent = parent_of(question, &question->first, answer->layer, false);
    if (parent < 0 || unlinkat(parent, last_name(question->first.path), question->flags) < 0)
      return errno;
  }
  node_unname(&question->gate->nodes, known_at(question, &question->first));
  fuse_reply_err(question->request, 0);
  return 0;
}

static void on_unlink(fuse_req_t request, fuse_ino_t parent, const char *name) {
  ask(question_new(request, "unlink", finish_remove, parent, name), NULL);
}

static void on_rmdir(fuse_req_t request, fuse_ino_t parent, const char *name) {
  struct question *question = question_new(request, "rmdir", finish_remove, parent, name);
  question->flags = AT_REMOVEDIR;
  ask(question, NULL);
}

static int finish_link(struct question *question, const struct answer *answer) {
  scoped_fd from = parent_of(question, &question->first, answer->layer, false);
  if (from < 0)
    return errno;
  scoped_fd to = parent_of(question, &question->second, answer->second_layer, true);
  if (to < 0 || linkat(from, last_name(question->first.path), to, last_name(question->second.path), 0) < 0)
    return errno;
  return reply_entry(question, &question->second, answer->second_layer, answer->flags);
}

static void on_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t parent, const char *name) {
  struct question *question = question_new(request, "link", finish_link, id, NULL);
  question_add_place(question, parent, name);
  ask(question, NULL);
}

/** Reads a whole regular file; a missing one is empty. EXDEV tells the caller to copy it by itself. */
static int read_whole(int parent, const char *name, char **bytes, size_t *size, mode_t *mode) {
  *bytes = must(malloc(MAX_INSPECTED_BYTES + 1));
  *size = 0;
  scoped_fd found = open_beneath(parent, name, O_PATH | O_NOFOLLOW);
  struct stat status;
  if (found < 0 || fstat(found, &status) < 0)
    return errno == ENOENT ? 0 : errno;
  if (!S_ISREG(status.st_mode))
    return EXDEV;
  scoped_fd fd = open(fd_path(found).text, O_RDONLY | O_CLOEXEC);
  ssize_t got = fd < 0 ? -1 : read(fd, *bytes, MAX_INSPECTED_BYTES + 1);
  if (got < 0)
    return errno;
  if (mode)
    *mode = status.st_mode & 0777;
  *size = (size_t)got;
  return *size > MAX_INSPECTED_BYTES ? EXDEV : 0;
}

static int show_content(struct question *question, int from, int to) {
  question->mode = 0600;
  int error = read_whole(from, last_name(question->first.path), &question->data, &question->size, &question->mode);
  if (error == 0) {
    error = read_whole(to, last_name(question->second.path), &question->before, &question->before_size, NULL);
  }
  if (error != 0)
    return error;
  struct message content = {0};
  message_hex(&content, question->data, question->size);
  message_hex(&content, question->before, question->before_size);
  ask(question, &content);
  return ASKED_AGAIN;
}

static int replace_if_unchanged(const struct question *question, int to, const char *temporary, int fd) {
  const char *name = last_name(question->second.path);
  scoped_memory char *now = NULL;
  size_t size = 0;
  int error = read_whole(to, name, &now, &size, NULL);
  if (error != 0)
    return error;
  if (size != question->before_size || memcmp(now, question->before, size) != 0)
    return EBUSY;
  if (!write_all(fd, question->data, question->size))
    return errno;
  return renameat2(to, temporary, to, name, (unsigned)question->flags) < 0 ? errno : 0;
}

/**
 * Lands the very bytes that the broker saw, in a new file: the box may still hold the old one open. The new file starts
 * as NAME.lock, which is also how programs on the host keep out of each other's way.
 */
static int land_content(const struct question *question, int from, int to) {
  char lock[NAME_MAX + sizeof ".lock"];
  snprintf(lock, sizeof lock, "%s.lock", last_name(question->second.path));
  scoped_fd fd = openat(to, lock, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, question->mode);
  if (fd < 0)
    return errno;
  int error = replace_if_unchanged(question, to, lock, fd);
  if (error != 0)
    unlinkat(to, lock, 0);
  if (error == 0)
    unlinkat(from, last_name(question->first.path), 0);
  return error;
}

static int finish_rename(struct question *question, const struct answer *answer) {
  struct gate *gate = question->gate;
  // The file goes, and what has the new name stays as it is.
  if (answer->second_layer == LAYER_NONE) {
    question->flags = 0;
    return finish_remove(question, answer);
  }
  scoped_fd from = parent_of(question, &question->first, answer->layer, false);
  if (from < 0)
    return errno;
  scoped_fd to = parent_of(question, &question->second, answer->second_layer, true);
  if (to < 0)
    return errno;
  if (answer->flags & ANSWER_INSPECT && !question->data)
    return show_content(question, from, to);

  const char *name = last_name(question->second.path);
  if (question->data) {
    int error = land_content(question, from, to);
    if (error != 0)
      return error;
  } else if (renameat2(from, last_name(question->first.path), to, name, (unsigned)question->flags) < 0) {
    return errno;
  }
  struct node *moved = known_at(question, &question->first);
  node_unname(&gate->nodes, known_at(question, &question->second));
  if (moved && question->data)
    node_unname(&gate->nodes, moved);
  if (moved && !question->data)
    node_move(&gate->nodes, moved, question->second.node, name);
  // All beneath a folder now has another path, of which the broker has said nothing.
  if (moved && S_ISDIR(moved->type))
    gate->epoch++;
  fuse_reply_err(question->request, 0);
  return 0;
}

static void on_rename(fuse_req_t request, fuse_ino_t parent, const char *name, fuse_ino_t new_parent,
                      const char *new_name, unsigned flags) {
  if (flags & ~(unsigned)RENAME_NOREPLACE) {
    fuse_reply_err(request, EINVAL);
    return;
  }
  struct question *question = question_new(request, "rename", finish_rename, parent, name);
  question_add_place(question, new_parent, new_name);
  question->flags = (int)flags;
  ask(question, NULL);
}

void add_change_operations(struct fuse_lowlevel_ops *operations) {
  operations->mkdir = on_mkdir;
  operations->symlink = on_symlink;
  operations->mknod = on_mknod;
  operations->unlink = on_unlink;
  operations->rmdir = on_rmdir;
  operations->link = on_link;
  operations->rename = on_rename;
}
