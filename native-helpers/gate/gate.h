// The gate is a file system that decides nothing: it puts each operation to the broker, and carries out the answer.
#pragma once

#include <fuse_lowlevel.h>
#include <stdbool.h>

#include "gate/layers.h"
#include "gate/nodes.h"

struct gate {
  struct layers layers;
  struct nodes nodes;
  struct fuse_session *session;
  int broker;
  /** The grafter's first thread. While it waits for a lookup, the broker can learn nothing about any thread. */
  pid_t grafter;
  /** Waiting for the broker's answer. */
  struct question *questions;
  long last_question;
  /** Rises when the rules change. What the broker allowed in an earlier epoch is asked again. */
  unsigned long epoch;
  /** Rises when a graft may have gone. */
  unsigned long graft_epoch;
  /** The memory that open folders' listings take. */
  size_t listed_bytes;
};

static inline struct gate *gate_of(fuse_req_t request) { return fuse_req_userdata(request); }

static inline struct node *node_of(fuse_req_t request, fuse_ino_t id) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel only hands back the addresses that it was given.
  return id == FUSE_ROOT_ID ? gate_of(request)->nodes.root : (struct node *)(uintptr_t)id;
}

void add_name_operations(struct fuse_lowlevel_ops *operations);
void add_change_operations(struct fuse_lowlevel_ops *operations);
void add_file_operations(struct fuse_lowlevel_ops *operations);
void add_listing_operations(struct fuse_lowlevel_ops *operations);
