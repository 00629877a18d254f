// The trees behind the gate. Every path is absolute, as the box sees it, and is opened following no link: the kernel
// resolves links inside the box, so the path that the broker judged is the one that is used.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

enum layer {
  /** The person's files. */
  LAYER_REAL,
  /** The box's own home. */
  LAYER_PRIVATE,
  /** Files in memory, on their way to being judged. */
  LAYER_STAGED,
  /** Nothing: the operation succeeds with no effect. */
  LAYER_NONE,
};

struct layers {
  int roots[LAYER_NONE];
  /** Where the private layer's root appears. */
  char *home;
  /** The project's path, and its files. A draft's are not the ones that the host has there. */
  char *project;
  int project_root;
};

/** Opens a path of any length beneath `folder`. An empty one is `folder` itself. */
int open_beneath(int folder, const char *path, int flags);

int layer_open(const struct layers *layers, enum layer layer, const char *path, int flags);
int layer_stat(const struct layers *layers, enum layer layer, const char *path, struct stat *status);
/** Opens the folder that holds `path`. With `make`, missing folders are made, except among the person's files. */
int layer_parent(const struct layers *layers, enum layer layer, const char *path, bool make);

/** `f` file, `d` folder, `l` link, `o` other. */
char type_letter(mode_t mode);
mode_t letter_type(char letter);
/** A type's letter, or `-` missing, `x` its folder is missing too, `!` the person cannot look there. */
char layer_fact(const struct layers *layers, enum layer layer, const char *path);

/** Whether `name` in `folder`, or else `folder` itself, is on the same file system as `other`. It asks the gate
 * nothing. */
bool is_same_disk(int folder, const char *name, int other);
bool is_mount_root(int folder);
bool is_within(const char *path, const char *folder);

const char *last_name(const char *path);

/** The name by which calls that take no descriptor reach one. */
struct fd_path {
  char text[32];
};
struct fd_path fd_path(int fd);
