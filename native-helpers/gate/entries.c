#include "gate/entries.h"

#include <errno.h>
#include <unistd.h>

/** A folder is looked up once. A file is checked at each use, as the host may replace it at any time. */
#define LONG_LIFETIME_SECONDS 1e9

static bool is_lasting(const struct node *node) { return node->pinned || S_ISDIR(node->type); }

/** The same before and after a grant, because tools that walk a tree notice when a folder's number changes. */
static ino_t folder_number(const struct node *node) {
  uint64_t hash = 0xcbf29ce484222325;
  for (; node->parent; node = node->parent) {
    for (const char *letter = node->name; *letter; letter++)
      hash = (hash ^ (unsigned char)*letter) * 0x100000001b3;
    hash = (hash ^ '/') * 0x100000001b3;
  }
  return hash >> 12;
}

struct stat shown_attributes(const struct node *node, const struct stat *real) {
  struct stat shown = real ? *real : (struct stat){.st_mode = node->type | (S_ISDIR(node->type) ? 0755 : 0600)};
  if (is_lasting(node) || !real) {
    shown.st_ino = folder_number(node);
    shown.st_nlink = 1;
  } else {
    shown.st_ino ^= (ino_t)(real->st_dev & 0xfff) << 40;
  }
  // Other ids have no meaning in the box, and the kernel refuses to write to a file that has one.
  shown.st_uid = getuid();
  shown.st_gid = getgid();
  return shown;
}

struct fuse_entry_param entry_of(struct node *node, const struct stat *real) {
  node->lookups++;
  return (struct fuse_entry_param){.ino = (uintptr_t)node,
                                   .attr = shown_attributes(node, real),
                                   .entry_timeout = is_lasting(node) && !node->steps_aside ? LONG_LIFETIME_SECONDS : 0};
}

struct node *node_for(struct gate *gate, const struct place *place, enum layer layer, const struct stat *status) {
  const char *name = last_name(place->path);
  mode_t type = status->st_mode & S_IFMT;
  struct node *node = node_find(&gate->nodes, place->node, name);
  bool same = node && node->type == type && (S_ISDIR(type) || (node->layer == layer && node->inode == status->st_ino));
  if (!same)
    node = node_add(&gate->nodes, place->node, name, type);
  node->layer = layer;
  node->inode = status->st_ino;
  return node;
}

int reply_entry(struct question *question, const struct place *place, enum layer layer, int flags) {
  bool readable = flags & ANSWER_READABLE;
  struct gate *gate = question->gate;
  struct stat status;
  if (layer_stat(&gate->layers, layer, place->path, &status) < 0)
    return errno;
  struct node *node = node_for(gate, place, layer, &status);
  node->readable = readable ? gate->epoch : 0;
  node->listable = flags & ANSWER_LISTABLE;
  node->steps_aside = flags & ANSWER_STEPS_ASIDE;
  node->grafted = flags & ANSWER_GRAFTED ? gate->graft_epoch : 0;
  // A placeholder's size would cut short a file that is open.
  struct fuse_entry_param entry = entry_of(node, readable || node->handles ? &status : NULL);
  // A file is looked up at each use, so these attributes are only ever a moment old.
  entry.attr_timeout = readable && S_ISREG(node->type) ? OPEN_ATTRIBUTES_SECONDS : 0;
  if (fuse_reply_entry(question->request, &entry) != 0)
    node_forget(&gate->nodes, node, 1);
  return 0;
}
