// An operation that waits for the broker. The gate has one thread, which never waits: it keeps what it needs to go on.
#pragma once

#include "common/frames.h"
#include "gate/gate.h"
#include "gate/message.h"

/** Mirrored in electron/gate/protocol.ts. */
enum {
  /** Until the next epoch the path may be read without asking. */
  ANSWER_READABLE = 1,
  /** Ask again with the content. For an opened file: ask with each write. */
  ANSWER_INSPECT = 2,
  /** A folder's `steps_aside`, and whether it is grafted now. */
  ANSWER_STEPS_ASIDE = 4,
  ANSWER_GRAFTED = 8,
  /** With `ANSWER_READABLE`: the folder may also be entered, and listed as it is, without asking. */
  ANSWER_LISTABLE = 16,
};

struct answer {
  enum layer layer;
  enum layer second_layer;
  int flags;
  /** The fields that remain. */
  struct frame *rest;
};

struct place {
  /** With a name, the folder that holds it. */
  struct node *node;
  /** Fixed when the question is put: a rename meanwhile must not move the answer to another path. */
  char *path;
};

struct question;
/** Replies to the kernel and returns 0, or returns an errno to reply with, or `ASKED_AGAIN`. */
typedef int (*resume_fn)(struct question *question, const struct answer *answer);
#define ASKED_AGAIN (-1)

struct question {
  struct question *next;
  struct gate *gate;
  fuse_req_t request;
  long id;
  bool interrupted;
  const char *operation;
  resume_fn resume;
  struct place first, second;
  /** The operation's own arguments. The broker is sent `flags`. */
  int flags;
  mode_t mode;
  off_t offset;
  struct stat attributes;
  struct fuse_file_info file;
  /** Owned. What is to be written, and what it replaces. */
  char *data, *before;
  size_t size, before_size;
};

struct question *question_new(fuse_req_t request, const char *operation, resume_fn resume, fuse_ino_t id,
                              const char *name);
void question_add_place(struct question *question, fuse_ino_t id, const char *name);
/** Sends the question, with any further fields in `extra`, which it frees. */
void ask(struct question *question, struct message *extra);
/** Frees a question that is not waiting, first replying with `error` unless that is 0. */
void question_end(struct question *question, int error);
/** Goes on as if the broker had answered. */
void resume(struct question *question, const struct answer *answer);

void questions_answer(struct gate *gate, struct frame *frame);
/** Fails the held calls of threads that are told to end. True while one that was interrupted still waits. */
bool questions_check_signals(struct gate *gate);
