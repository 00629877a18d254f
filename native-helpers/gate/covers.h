// The gate, mounted on single paths of a project that the box otherwise uses directly. Each returns 0 or an errno.
#pragma once

#include <stdbool.h>

/** EEXIST if the box reaches `path` through the gate already. */
int check_served(int gate, const char *path);

/**
 * Mounts the gate's own `name` in `parent` on what the box has at `path`. EEXIST as above. With `look_for_users`,
 * ETXTBSY says that it is covered, but a program had it open before.
 */
int cover(int gate, const char *path, int parent, bool look_for_users);

int uncover(int gate, const char *path);

/** Makes a folder of the project a mount point, which cannot be renamed. */
int fix_in_place(int gate, const char *path);
