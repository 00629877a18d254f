#include "gate/layers.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/scoped.h"
#include "gate/message.h"

static int open_short(int folder, const char *path, int flags) {
  struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC), .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH};
  return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

int open_beneath(int folder, const char *path, int flags) {
  while (*path == '/')
    path++;
  if (*path == '\0')
    return flags & O_PATH ? fcntl(folder, F_DUPFD_CLOEXEC, 0) : open_short(folder, ".", flags);
  const char *cut = strlen(path) < PATH_MAX ? NULL : memrchr(path, '/', PATH_MAX - 1);
  if (!cut)
    return open_short(folder, path, flags);
  scoped_memory char *start = must(strndup(path, (size_t)(cut - path)));
  scoped_fd next = open_short(folder, start, O_PATH | O_DIRECTORY);
  return next < 0 ? -1 : open_beneath(next, cut, flags);
}

bool is_within(const char *path, const char *folder) {
  size_t length = strlen(folder);
  return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

/** The part of `path` beneath the layer's root, or NULL. */
static const char *inside(const struct layers *layers, enum layer layer, const char *path, int *root) {
  errno = ENOENT;
  if (layer == LAYER_NONE)
    return NULL;
  bool in_project = layer == LAYER_REAL && layers->project && is_within(path, layers->project);
  *root = in_project ? layers->project_root : layers->roots[layer];
  if (*root < 0)
    return NULL;
  if (in_project)
    return path + strlen(layers->project);
  if (layer != LAYER_PRIVATE)
    return path;
  return is_within(path, layers->home) ? path + strlen(layers->home) : NULL;
}

int layer_open(const struct layers *layers, enum layer layer, const char *path, int flags) {
  int root = -1;
  const char *rest = inside(layers, layer, path, &root);
  return rest ? open_beneath(root, rest, flags | O_NOFOLLOW) : -1;
}

int layer_stat(const struct layers *layers, enum layer layer, const char *path, struct stat *status) {
  scoped_fd fd = layer_open(layers, layer, path, O_PATH);
  return fd < 0 ? -1 : fstat(fd, status);
}

int layer_parent(const struct layers *layers, enum layer layer, const char *path, bool make) {
  int root = -1;
  const char *rest = inside(layers, layer, path, &root);
  if (!rest || !*rest)
    return -1;
  scoped_memory char *folder = must(strndup(path, (size_t)(last_name(path) - 1 - path)));
  int fd = open_beneath(root, folder + (rest - path), O_PATH | O_DIRECTORY);
  if (fd >= 0 || errno != ENOENT || !make || layer == LAYER_REAL)
    return fd;
  scoped_fd above = layer_parent(layers, layer, folder, true);
  if (above < 0 || (mkdirat(above, last_name(folder), 0700) < 0 && errno != EEXIST))
    return -1;
  return open_beneath(above, last_name(folder), O_PATH | O_DIRECTORY);
}

char type_letter(mode_t mode) { return S_ISREG(mode) ? 'f' : S_ISDIR(mode) ? 'd' : S_ISLNK(mode) ? 'l' : 'o'; }

mode_t letter_type(char letter) {
  return letter == 'f' ? S_IFREG : letter == 'd' ? S_IFDIR : letter == 'l' ? S_IFLNK : 0;
}

char layer_fact(const struct layers *layers, enum layer layer, const char *path) {
  int root = -1;
  const char *rest = inside(layers, layer, path, &root);
  if (rest && !*rest)
    return 'd';
  scoped_fd parent = layer_parent(layers, layer, path, false);
  if (parent < 0)
    return errno == EACCES ? '!' : 'x';
  struct stat status;
  if (fstatat(parent, last_name(path), &status, AT_SYMLINK_NOFOLLOW) == 0)
    return type_letter(status.st_mode);
  return errno == EACCES ? '!' : '-';
}

bool is_same_disk(int folder, const char *name, int other) {
  struct statx a;
  struct statx b;
  return statx(folder, name, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &a) == 0 &&
         statx(other, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &b) == 0 && a.stx_dev_major == b.stx_dev_major &&
         a.stx_dev_minor == b.stx_dev_minor;
}

bool is_mount_root(int folder) {
  struct statx status;
  return statx(folder, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) < 0 ||
         status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

const char *last_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

struct fd_path fd_path(int fd) {
  struct fd_path path;
  snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
  return path;
}
