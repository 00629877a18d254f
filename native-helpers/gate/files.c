// Opening, reading and writing files.
#include <fcntl.h>
#include <string.h>

#include "common/scoped.h"
#include "gate/entries.h"

#define PASSED_FLAGS (O_ACCMODE | O_APPEND | O_TRUNC | O_SYNC | O_DSYNC)

/** Mirrored in electron/gate/protocol.ts. */
enum { WANTS_WRITE = 1 };

static struct handle *handle_of(const struct fuse_file_info *file) {
  return (struct handle *)(uintptr_t)file->fh; // NOLINT(performance-no-int-to-ptr): set by add_handle.
}

static int wants(int flags) { return flags & O_TRUNC || (flags & O_ACCMODE) != O_RDONLY ? WANTS_WRITE : 0; }

static void add_handle(struct question *question, const struct answer *answer, struct node *node, int fd) {
  struct handle *handle = must(malloc(sizeof *handle));
  *handle = (struct handle){.next = node->handles,
                            .fd = fd,
                            .writable = (question->file.flags & O_ACCMODE) != O_RDONLY,
                            .inspected = answer->flags & ANSWER_INSPECT,
                            .epoch = question->gate->epoch};
  node->handles = handle;
  question->file.fh = (uintptr_t)handle;
  // The kernel would cache appended bytes at the size that it last heard of, which may be a placeholder's.
  question->file.direct_io = (question->file.flags & (O_ACCMODE | O_APPEND)) == (O_WRONLY | O_APPEND);
}

static void remove_handle(struct gate *gate, struct node *node, struct handle *handle) {
  struct handle **link = &node->handles;
  while (*link != handle)
    link = &(*link)->next;
  *link = handle->next;
  close(handle->fd);
  free(handle);
  node_forget(&gate->nodes, node, 0);
}

/** Looks before it opens: a pipe would stall the gate, and opening a device can have effects. */
static int open_regular(const struct question *question, enum layer layer, struct stat *status) {
  scoped_fd found = layer_open(&question->gate->layers, layer, question->first.path, O_PATH);
  if (found < 0 || fstat(found, status) < 0)
    return -1;
  errno = ESTALE;
  if (!S_ISREG(status->st_mode))
    return -1;
  return open(fd_path(found).text, (question->file.flags & PASSED_FLAGS) | O_CLOEXEC | O_NONBLOCK);
}

static int finish_open(struct question *question, const struct answer *answer) {
  struct node *node = question->first.node;
  struct stat status;
  scoped_fd fd = open_regular(question, answer->layer, &status);
  if (fd < 0)
    return errno;
  bool same = node->inode == status.st_ino && node->layer == answer->layer;
  if (!same && node->handles)
    return ESTALE;
  question->file.keep_cache = same && memcmp(&node->cached, &status.st_ctim, sizeof node->cached) == 0;
  // The size that the kernel learned a moment ago may be that of another version.
  if (!question->file.keep_cache)
    fuse_lowlevel_notify_inval_inode(question->gate->session, (uintptr_t)node, -1, 0);
  node->cached = status.st_ctim;
  node->inode = status.st_ino;
  node->layer = answer->layer;
  add_handle(question, answer, node, take_fd(&fd));
  if (fuse_reply_open(question->request, &question->file) != 0)
    remove_handle(question->gate, node, node->handles);
  return 0;
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
  struct question *question = question_new(request, "open", finish_open, id, NULL);
  const struct node *node = question->first.node;
  question->file = *file;
  question->flags = wants(file->flags);
  if (question->flags == 0 && node->readable == question->gate->epoch) {
    resume(question, &(struct answer){.layer = node->layer});
  } else {
    ask(question, NULL);
  }
}

static int finish_create(struct question *question, const struct answer *answer) {
  struct gate *gate = question->gate;
  scoped_fd parent = layer_parent(&gate->layers, answer->layer, question->first.path, true);
  if (parent < 0)
    return errno;
  int flags = (question->file.flags & PASSED_FLAGS) | O_CREAT | O_EXCL | O_CLOEXEC;
  scoped_fd fd = openat(parent, last_name(question->first.path), flags, question->mode & 0777);
  struct stat status;
  if (fd < 0 && errno == EEXIST && !(question->file.flags & O_EXCL))
    fd = open_regular(question, answer->layer, &status);
  if (fd < 0 || fstat(fd, &status) < 0)
    return errno;
  struct node *node = node_for(gate, &question->first, answer->layer, &status);
  node->readable = answer->flags & ANSWER_READABLE ? gate->epoch : 0;
  struct fuse_entry_param entry = entry_of(node, &status);
  add_handle(question, answer, node, take_fd(&fd));
  if (fuse_reply_create(question->request, &entry, &question->file) != 0) {
    node->lookups--;
    remove_handle(gate, node, node->handles);
  }
  return 0;
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name, mode_t mode,
                      struct fuse_file_info *file) {
  struct question *question = question_new(request, "create", finish_create, parent, name);
  question->file = *file;
  question->mode = mode;
  ask(question, NULL);
}

static int read_now(fuse_req_t request, const struct handle *handle, size_t size, off_t offset) {
  scoped_memory char *bytes = must(malloc(size + 1));
  ssize_t got = pread(handle->fd, bytes, size, offset);
  if (got < 0)
    return errno;
  fuse_reply_buf(request, bytes, (size_t)got);
  return 0;
}

static int write_now(fuse_req_t request, const struct handle *handle, const char *bytes, size_t size, off_t offset) {
  ssize_t put = pwrite(handle->fd, bytes, size, offset);
  if (put < 0)
    return errno;
  fuse_reply_write(request, (size_t)put);
  return 0;
}

static int finish_transfer(struct question *question, const struct answer *answer) {
  (void)answer;
  struct handle *handle = handle_of(&question->file);
  // Leave to read says nothing of writing.
  if (question->data || !handle->writable)
    handle->epoch = question->gate->epoch;
  return question->data ? write_now(question->request, handle, question->data, question->size, question->offset)
                        : read_now(question->request, handle, question->size, question->offset);
}

/** An open file outlives the rule that opened it, so its first use after a change of rules is put to the broker. */
static struct question *transfer(fuse_req_t request, const char *operation, fuse_ino_t id, size_t size, off_t offset,
                                 const struct fuse_file_info *file) {
  struct question *question = question_new(request, operation, finish_transfer, id, NULL);
  question->flags = (int)question->first.node->layer;
  question->file = *file;
  question->size = size;
  question->offset = offset;
  return question;
}

static void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file) {
  if (handle_of(file)->epoch != gate_of(request)->epoch) {
    ask(transfer(request, "read", id, size, offset, file), NULL);
    return;
  }
  int error = read_now(request, handle_of(file), size, offset);
  if (error != 0)
    fuse_reply_err(request, error);
}

static void on_write(fuse_req_t request, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *file) {
  const struct handle *handle = handle_of(file);
  if (handle->epoch == gate_of(request)->epoch && !handle->inspected) {
    int error = write_now(request, handle, bytes, size, offset);
    if (error != 0)
      fuse_reply_err(request, error);
    return;
  }
  struct question *question = transfer(request, "write", id, size, offset, file);
  question->data = memcpy(must(malloc(size + 1)), bytes, size);
  struct message content = {0};
  if (handle->inspected) {
    struct stat status;
    message_hex(&content, bytes, size);
    // Whether these bytes will be the whole file.
    message_number(&content, offset == 0 && fstat(handle->fd, &status) == 0 && status.st_size == 0);
  }
  ask(question, &content);
}

static void on_fsync(fuse_req_t request, fuse_ino_t id, int data_only, struct fuse_file_info *file) {
  (void)id;
  int fd = handle_of(file)->fd;
  fuse_reply_err(request, (data_only ? fdatasync(fd) : fsync(fd)) < 0 ? errno : 0);
}

static void on_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
  remove_handle(gate_of(request), node_of(request, id), handle_of(file));
  fuse_reply_err(request, 0);
}

void add_file_operations(struct fuse_lowlevel_ops *operations) {
  operations->open = on_open;
  operations->create = on_create;
  operations->read = on_read;
  operations->write = on_write;
  operations->fsync = on_fsync;
  operations->release = on_release;
}
