// Looking a name up, and reading or changing its attributes.
#include <fcntl.h>
#include <limits.h>
#include <sys/statvfs.h>

#include "common/scoped.h"
#include "gate/entries.h"
#include "gate/walkers.h"

/** The kernel rounds this up to its next tick. */
#define ONE_TICK_SECONDS 1e-6

/** Mirrored in electron/gate/protocol.ts. */
enum { LOOKUP_KNOWN = 1, LOOKUP_MAY_BE_BLOCKED = 2, LOOKUP_REPLACED = 4 };

/**
 * An error for a known folder makes the kernel detach the grafts beneath it, and whoever has one open then keeps it
 * unguarded. A box can bring errors about, by `chmod` or by using up our descriptors, so only absence counts.
 */
static bool is_out_of_reach(const struct gate *gate, const struct node *known, const char *path) {
  struct stat status;
  return known && S_ISDIR(known->type) && !known->pinned &&
         layer_stat(&gate->layers, known->layer, path, &status) < 0 && errno != ENOENT && errno != ENOTDIR &&
         errno != ELOOP;
}

static int finish_lookup(struct question *question, const struct answer *answer) {
  struct node *known = node_find(&question->gate->nodes, question->first.node, last_name(question->first.path));
  if (!known || !(known->pinned || is_out_of_reach(question->gate, known, question->first.path))) {
    return reply_entry(question, &question->first, answer->layer, answer->flags);
  }
  struct fuse_entry_param entry = entry_of(known, NULL);
  fuse_reply_entry(question->request, &entry);
  return 0;
}

static bool is_unchanged(const struct gate *gate, const struct node *node, const char *path) {
  struct stat status;
  return layer_stat(&gate->layers, node->layer, path, &status) == 0 && status.st_ino == node->inode &&
         (status.st_mode & S_IFMT) == node->type;
}

static bool is_nowhere(const struct gate *gate, const char *path) {
  for (enum layer layer = LAYER_REAL; layer < LAYER_NONE; layer++) {
    struct stat status;
    if (layer_stat(&gate->layers, layer, path, &status) == 0 || errno != ENOENT)
      return false;
  }
  return true;
}

/** Lets a path pass a graft in the project, and says whether it has. Otherwise the broker is to be asked. */
static bool passes_graft(struct question *question, struct node *known) {
  pid_t thread = fuse_req_ctx(question->request)->pid;
  struct passage passage = thread == question->gate->grafter ? (struct passage){0} : note_passage(thread);
  question->flags |= passage.may_be_blocked ? LOOKUP_MAY_BE_BLOCKED : 0;
  question->flags |= is_unchanged(question->gate, known, question->first.path) ? 0 : LOOKUP_REPLACED;
  if (question->flags != LOOKUP_KNOWN || known->grafted != question->gate->graft_epoch)
    return false;
  struct fuse_entry_param entry = entry_of(known, NULL);
  entry.entry_timeout = passage.is_searching ? ONE_TICK_SECONDS : 0;
  fuse_reply_entry(question->request, &entry);
  question_end(question, 0);
  return true;
}

/** The broker hears of every second look at a folder: that is a call's retry, which it can hold with no lock taken. */
static void on_lookup(fuse_req_t request, fuse_ino_t parent, const char *name) {
  struct question *question = question_new(request, "lookup", finish_lookup, parent, name);
  struct gate *gate = question->gate;
  struct node *known = node_find(&gate->nodes, question->first.node, name);
  question->flags = known ? LOOKUP_KNOWN : 0;
  if (known && known->steps_aside && passes_graft(question, known))
    return;
  bool first_look_at_pin = known && known->pinned && known->lookups == 0;
  if (first_look_at_pin || is_out_of_reach(gate, known, question->first.path) ||
      (known && !S_ISDIR(known->type) && known->readable == gate->epoch &&
       is_unchanged(gate, known, question->first.path))) {
    resume(question, &(struct answer){.layer = known->layer, .flags = ANSWER_READABLE});
  } else if (!(known && known->pinned) && is_nowhere(gate, question->first.path)) {
    question_end(question, ENOENT);
  } else {
    ask(question, NULL);
  }
}

static void on_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups) {
  node_forget(&gate_of(request)->nodes, node_of(request, id), lookups);
  fuse_reply_none(request);
}

static int reply_attributes(fuse_req_t request, const struct node *node, int fd) {
  struct stat status;
  if (fd >= 0 && fstat(fd, &status) < 0)
    return errno;
  if (fd >= 0 && (status.st_mode & S_IFMT) != node->type)
    return ESTALE;
  struct stat shown = shown_attributes(node, fd >= 0 ? &status : NULL);
  fuse_reply_attr(request, &shown, node->handles ? OPEN_ATTRIBUTES_SECONDS : 0);
  return 0;
}

static int open_place(const struct question *question, const struct answer *answer) {
  return layer_open(&question->gate->layers, answer->layer, question->first.path, O_PATH);
}

/** A name that the host has removed is looked up again, so that the kernel drops it. */
static int stale_if_missing(void) { return errno == ENOENT ? ESTALE : errno; }

static int finish_stat(struct question *question, const struct answer *answer) {
  struct node *node = question->first.node;
  if (node->handles)
    return reply_attributes(question->request, node, node->handles->fd);
  if (answer->layer == LAYER_NONE)
    return reply_attributes(question->request, node, -1);
  scoped_fd fd = open_place(question, answer);
  if (fd < 0)
    return stale_if_missing();
  if (answer->flags & ANSWER_READABLE && answer->layer == node->layer) {
    node->readable = question->gate->epoch;
    node->listable = answer->flags & ANSWER_LISTABLE;
  }
  return reply_attributes(question->request, node, fd);
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
  (void)file;
  struct question *question = question_new(request, "stat", finish_stat, id, NULL);
  const struct node *node = question->first.node;
  if (node->pinned || node->handles || (node->gone && S_ISDIR(node->type))) {
    resume(question, &(struct answer){.layer = LAYER_NONE});
  } else if (node->readable == question->gate->epoch) {
    resume(question, &(struct answer){.layer = node->layer});
  } else {
    ask(question, NULL);
  }
}

static int finish_access(struct question *question, const struct answer *answer) {
  if (answer->layer != LAYER_NONE) {
    scoped_fd fd = open_place(question, answer);
    if (fd < 0 || access(fd_path(fd).text, question->flags) < 0)
      return errno;
  }
  fuse_reply_err(question->request, 0);
  return 0;
}

static void on_access(fuse_req_t request, fuse_ino_t id, int mask) {
  struct question *question = question_new(request, "access", finish_access, id, NULL);
  const struct node *node = question->first.node;
  question->flags = mask;
  if (node->pinned && !(mask & W_OK)) {
    resume(question, &(struct answer){.layer = LAYER_NONE});
  } else if ((S_ISREG(node->type) || node->listable) && node->readable == question->gate->epoch && !(mask & W_OK)) {
    resume(question, &(struct answer){.layer = node->layer});
  } else {
    ask(question, NULL);
  }
}

static int finish_readlink(struct question *question, const struct answer *answer) {
  char text[PATH_MAX];
  scoped_fd fd = open_place(question, answer);
  ssize_t length = fd < 0 ? -1 : readlinkat(fd, "", text, sizeof text - 1);
  if (length < 0)
    return errno;
  text[length] = '\0';
  fuse_reply_readlink(question->request, text);
  return 0;
}

static void on_readlink(fuse_req_t request, fuse_ino_t id) {
  const struct node *node = node_of(request, id);
  if (node->link) {
    fuse_reply_readlink(request, node->link);
  } else {
    ask(question_new(request, "readlink", finish_readlink, id, NULL), NULL);
  }
}

static struct timespec new_time(int changes, int given, int now, struct timespec time) {
  return changes & now     ? (struct timespec){.tv_nsec = UTIME_NOW}
         : changes & given ? time
                           : (struct timespec){.tv_nsec = UTIME_OMIT};
}

static int change_attributes(const struct question *question, int fd, const struct handle *writer) {
  const struct stat *wanted = &question->attributes;
  int changes = question->flags;
  struct fd_path path = fd_path(fd);
  if ((changes & FUSE_SET_ATTR_UID && wanted->st_uid != getuid()) ||
      (changes & FUSE_SET_ATTR_GID && wanted->st_gid != getgid())) {
    return EPERM;
  }
  if (changes & FUSE_SET_ATTR_MODE && chmod(path.text, wanted->st_mode & 01777) < 0)
    return errno;
  if (changes & FUSE_SET_ATTR_SIZE &&
      (writer ? ftruncate(writer->fd, wanted->st_size) : truncate(path.text, wanted->st_size)) < 0) {
    return errno;
  }
  struct timespec times[] = {new_time(changes, FUSE_SET_ATTR_ATIME, FUSE_SET_ATTR_ATIME_NOW, wanted->st_atim),
                             new_time(changes, FUSE_SET_ATTR_MTIME, FUSE_SET_ATTR_MTIME_NOW, wanted->st_mtim)};
  return utimensat(AT_FDCWD, path.text, times, 0) < 0 ? errno : 0;
}

static int finish_setattr(struct question *question, const struct answer *answer) {
  const struct node *node = question->first.node;
  if (answer->layer == LAYER_NONE)
    return reply_attributes(question->request, node, -1);
  const struct handle *writer = node->handles;
  while (writer && !writer->writable)
    writer = writer->next;
  // A file that has lost its name must not be mistaken for the one that now has it.
  if (!writer && node->gone)
    return ENOENT;
  scoped_fd fd = writer ? fcntl(writer->fd, F_DUPFD_CLOEXEC, 0) : open_place(question, answer);
  int error = fd < 0 ? errno : change_attributes(question, fd, writer);
  return error != 0 ? error : reply_attributes(question->request, node, fd);
}

static void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat *wanted, int changes,
                       struct fuse_file_info *file) {
  (void)file;
  struct question *question = question_new(request, "setattr", finish_setattr, id, NULL);
  question->attributes = *wanted;
  question->flags = changes;
  struct message mode = {0};
  message_number(&mode, wanted->st_mode);
  ask(question, &mode);
}

static void on_statfs(fuse_req_t request, fuse_ino_t id) {
  const struct gate *gate = gate_of(request);
  const struct node *node = node_of(request, id);
  scoped_memory char *path = node_path(node, NULL);
  scoped_fd fd = node->readable == gate->epoch ? layer_open(&gate->layers, node->layer, path, O_PATH) : -1;
  struct statvfs space = {.f_bsize = 4096, .f_namemax = NAME_MAX};
  fstatvfs(fd >= 0 ? fd : gate->layers.roots[LAYER_PRIVATE], &space);
  fuse_reply_statfs(request, &space);
}

void add_name_operations(struct fuse_lowlevel_ops *operations) {
  operations->lookup = on_lookup;
  operations->forget = on_forget;
  operations->getattr = on_getattr;
  operations->access = on_access;
  operations->readlink = on_readlink;
  operations->setattr = on_setattr;
  operations->statfs = on_statfs;
}
