// What the kernel is told of a name. Until the broker allows reading it, that is its type and nothing more.
#pragma once

#include "gate/questions.h"

/** Reading a file asks for its size several times. Opening it looks it up, which ends this early. */
#define OPEN_ATTRIBUTES_SECONDS 0.002

/** The attributes to show: those of `real`, or a placeholder's if it is NULL. */
struct stat shown_attributes(const struct node *node, const struct stat *real);

/** Describes the node and counts the kernel's new reference to it. */
struct fuse_entry_param entry_of(struct node *node, const struct stat *real);

/** The node for a place that names a file with `status`: the known one if that is still the same file. */
struct node *node_for(struct gate *gate, const struct place *place, enum layer layer, const struct stat *status);

/** Replies with what is now at `place`. `flags` are the answer's. Returns an errno, or 0 once it has replied. */
int reply_entry(struct question *question, const struct place *place, enum layer layer, int flags);
