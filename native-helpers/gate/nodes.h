// The names that the kernel knows. A folder keeps its node for as long as it is a folder, because a mount on it
// survives only under the same id. A file gets a new node when it is replaced, so that two files never share cached
// pages.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "gate/layers.h"

struct handle {
  struct handle *next;
  int fd;
  bool writable;
  /** The broker sees each write before it is made. */
  bool inspected;
  unsigned long epoch;
};

struct node {
  struct node *parent;
  char *name;
  struct node *previous, *next;
  /** References by the kernel, and by other nodes. */
  uint64_t lookups, children;
  mode_t type;
  enum layer layer;
  ino_t inode;
  /** The file's change time when its pages were last cached. */
  struct timespec cached;
  /** The epoch in which the broker let it be read without asking. */
  unsigned long readable;
  /** While it is `readable`, it may also be entered and listed. */
  bool listable;
  struct handle *handles;
  /** Part of the box's plan: it is there whatever the layers hold, so that no mount beneath it can come loose. */
  bool pinned;
  /** A pinned link's text. */
  char *link;
  /** A folder of the project, whose graft must step aside when it is in the way. See walkers.h. */
  bool steps_aside;
  /** The gate's `graft_epoch` when the broker last said that it is grafted. */
  unsigned long grafted;
  /** Its name was removed, or now means another file. */
  bool gone;
};

struct nodes {
  struct node *root;
  void *by_name;
};

void nodes_init(struct nodes *nodes);
struct node *node_find(struct nodes *nodes, struct node *parent, const char *name);
/** Replaces whatever had the name. */
struct node *node_add(struct nodes *nodes, struct node *parent, const char *name, mode_t type);
void node_unname(struct nodes *nodes, struct node *node);
void node_move(struct nodes *nodes, struct node *node, struct node *parent, const char *name);
void node_forget(struct nodes *nodes, struct node *node, uint64_t lookups);
/** Pins `path` and the folders above it. */
void nodes_pin(struct nodes *nodes, const char *path, mode_t type, const char *link);
/** The path of `node`, or of `name` in it. The caller frees it. */
char *node_path(const struct node *node, const char *name);
/**
 * Whether a file or socket beneath `folder` is open through the gate. The kernel takes the same file in a graft for
 * another, with locks and shared pages of its own, so a folder in that state must not be grafted for writing.
 */
bool nodes_in_use(const struct nodes *nodes, const char *folder);
