// Listing a folder: one layer's entries as they are, or those that the broker picked from several.
#include <dirent.h>
#include <fcntl.h>
#include <string.h>

#include "common/scoped.h"
#include "gate/questions.h"

/** A box can open one large folder any number of times. */
#define MAX_LISTED_BYTES ((size_t)256 << 20)

struct listing {
  /** Fields of a type's letter followed by a name. A position in the folder is an offset into them. */
  struct message entries;
  /** The folder to read again after a rewind, or -1. */
  int folder;
  unsigned long epoch;
  bool started;
  /** Its share of the gate's `listed_bytes`. */
  size_t counted;
};

static struct listing *listing_of(const struct fuse_file_info *file) {
  return (struct listing *)(uintptr_t)file->fh; // NOLINT(performance-no-int-to-ptr): set by finish_opendir.
}

static void add_entries(struct message *entries, int folder) {
  int fd = folder < 0 ? -1 : open_beneath(folder, "", O_RDONLY | O_DIRECTORY);
  DIR *stream = fd < 0 ? NULL : fdopendir(fd);
  if (!stream) {
    close_scoped(&fd);
    return;
  }
  for (const struct dirent *entry; (entry = readdir(stream));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
      continue;
    message_append(entries, &(char){type_letter(DTTOIF(entry->d_type))}, 1);
    message_text(entries, entry->d_name);
  }
  closedir(stream);
}

static void fill(struct listing *listing) {
  listing->entries.length = 0;
  message_text(&listing->entries, "d.");
  message_text(&listing->entries, "d..");
  add_entries(&listing->entries, listing->folder);
}

static void count(struct gate *gate, struct listing *listing) {
  gate->listed_bytes += listing->entries.capacity - listing->counted;
  listing->counted = listing->entries.capacity;
}

static void listing_free(struct gate *gate, struct listing *listing) {
  gate->listed_bytes -= listing->counted;
  close_scoped(&listing->folder);
  free(listing->entries.bytes);
  free(listing);
}

/** The real entries and then the private ones, each group ended by an empty field. */
static int show_entries(struct question *question) {
  struct message entries = {0};
  for (enum layer layer = LAYER_REAL; layer <= LAYER_PRIVATE; layer++) {
    scoped_fd folder = layer_open(&question->gate->layers, layer, question->first.path, O_PATH | O_DIRECTORY);
    add_entries(&entries, folder);
    message_text(&entries, "");
  }
  ask(question, &entries);
  return ASKED_AGAIN;
}

static int finish_opendir(struct question *question, const struct answer *answer) {
  if (question->gate->listed_bytes > MAX_LISTED_BYTES)
    return ENOMEM;
  if (answer->flags & ANSWER_INSPECT)
    return show_entries(question);
  int folder = layer_open(&question->gate->layers, answer->layer, question->first.path, O_RDONLY | O_DIRECTORY);
  if (folder < 0 && answer->layer != LAYER_NONE)
    return errno;
  struct listing *listing = must(malloc(sizeof *listing));
  *listing = (struct listing){.folder = folder, .epoch = question->gate->epoch};
  fill(listing);
  while (answer->rest && frame_has_more(answer->rest)) {
    const char *entry = frame_text(answer->rest);
    if (*entry)
      message_text(&listing->entries, entry);
  }
  count(question->gate, listing);
  question->file.fh = (uintptr_t)listing;
  if (fuse_reply_open(question->request, &question->file) != 0)
    listing_free(question->gate, listing);
  return 0;
}

static void on_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
  struct question *question = question_new(request, "list", finish_opendir, id, NULL);
  question->file = *file;
  question->flags = (file->flags & O_DIRECTORY) != 0;
  const struct node *node = question->first.node;
  if (node->listable && node->readable == question->gate->epoch) {
    resume(question, &(struct answer){.layer = node->layer});
  } else {
    ask(question, NULL);
  }
}

static void on_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file) {
  (void)id;
  struct listing *listing = listing_of(file);
  struct gate *gate = gate_of(request);
  bool may_refill = listing->folder >= 0 && listing->epoch == gate->epoch && gate->listed_bytes <= MAX_LISTED_BYTES;
  if (offset == 0 && listing->started && may_refill) {
    fill(listing);
    count(gate, listing);
  }
  listing->started = true;
  scoped_memory char *reply = must(malloc(size + 1));
  size_t used = 0;
  // The box may seek to any offset, which then yields part of a name that it can list anyway.
  for (size_t at = (size_t)offset; at < listing->entries.length;) {
    const char *entry = message_fields(&listing->entries) + at;
    at += strlen(entry) + 1;
    if (strlen(entry) < 2)
      continue;
    struct stat status = {.st_ino = UINT32_MAX, .st_mode = letter_type(*entry)};
    size_t needed = fuse_add_direntry(request, reply + used, size - used, entry + 1, &status, (off_t)at);
    if (needed > size - used)
      break;
    used += needed;
  }
  fuse_reply_buf(request, reply, used);
}

static void on_releasedir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
  (void)id;
  listing_free(gate_of(request), listing_of(file));
  fuse_reply_err(request, 0);
}

void add_listing_operations(struct fuse_lowlevel_ops *operations) {
  operations->opendir = on_opendir;
  operations->readdir = on_readdir;
  operations->releasedir = on_releasedir;
}
