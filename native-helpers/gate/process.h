// What /proc says of a thread in the box.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "gate/message.h"

/** Whether a signal that asks the thread to end is waiting. Others, such as Go's SIGURG, must not fail a held call. */
bool is_told_to_end(pid_t thread);

/** `path`, `two-paths`, `rmdir`, `unlink`, `make`, `open`, `create` or `other`; or `running`, until it waits. */
const char *kind_of_call(pid_t thread);

/** Adds the paths that the thread gave to a call that renames, links or removes. Only ever a hint. */
void describe_paths(struct message *message, pid_t thread);

/** Whether a program's current folder is the gate's own at or beneath `path`. */
bool is_entered_through(int gate, const char *path);

/** Whether a program is in, or has open, the real file or folder at or beneath `path`. */
bool is_used_directly(int gate, const char *path);

/** Adds the process's id, the kind of call that the thread is in, the process's name and its first arguments. */
void describe_process(struct message *message, pid_t thread);
