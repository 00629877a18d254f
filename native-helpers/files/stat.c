// vitrine-stat: lists folders beneath descriptor 3, with what lstat says of each entry. Node takes three times as long
// over the same calls, and makes them on the broker's own thread. electron/system/files/stat-helper.ts is the other
// end.
//
// It reads relative folder paths, each ended by NUL. For each it writes a header, the names in byte order with a slash
// after each, and one row for each name. A folder that it cannot read whole, for whatever reason, is left to the
// caller.
#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/scoped.h"

enum { ROOT = 3, MOST_ENTRIES = 200000, UNREAD = -1 };

struct header {
  int32_t count;
  uint32_t name_bytes;
};

/** The numbers of Node's own fs.Stats. */
struct row {
  double mode, size, mtime, ctime, inode;
};

static char *names[MOST_ENTRIES];
static struct row rows[MOST_ENTRIES];

static double milliseconds(struct timespec time) { return ((double)time.tv_sec * 1e3) + ((double)time.tv_nsec / 1e6); }

static int by_name(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

/** Fills `names` and `rows`. `count` says how many names there are to free, also after a failure. */
static bool read_entries(DIR *folder, int *count) {
  for (;;) {
    errno = 0;
    const struct dirent *entry = readdir(folder);
    if (!entry)
      break;
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
      continue;
    char *name = *count < MOST_ENTRIES ? strdup(entry->d_name) : NULL;
    if (!name)
      return false;
    names[(*count)++] = name;
  }
  if (errno != 0)
    return false;
  qsort((void *)names, (size_t)*count, sizeof *names, by_name);
  for (int at = 0; at < *count; at++) {
    struct stat found;
    if (fstatat(dirfd(folder), names[at], &found, AT_SYMLINK_NOFOLLOW) < 0)
      return false;
    rows[at] = (struct row){found.st_mode, (double)found.st_size, milliseconds(found.st_mtim),
                            milliseconds(found.st_ctim), (double)found.st_ino};
  }
  return true;
}

/** A running box can put a link anywhere on the way. */
static DIR *open_folder(const char *path) {
  struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  scoped_fd fd = (int)syscall(SYS_openat2, ROOT, *path ? path : ".", &how, sizeof how);
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (folder)
    take_fd(&fd);
  return folder;
}

static bool answer(const char *path) {
  DIR *folder = open_folder(path);
  int count = 0;
  bool is_whole = folder && read_entries(folder, &count);
  if (folder)
    closedir(folder);
  int listed = is_whole ? count : 0;
  struct header header = {is_whole ? count : UNREAD, 0};
  for (int at = 0; at < listed; at++)
    header.name_bytes += (uint32_t)strlen(names[at]) + 1;
  (void)fwrite(&header, sizeof header, 1, stdout);
  for (int at = 0; at < listed; at++)
    (void)printf("%s/", names[at]);
  (void)fwrite(rows, sizeof *rows, (size_t)listed, stdout);
  for (int at = 0; at < count; at++)
    free(names[at]);
  return fflush(stdout) == 0 && !ferror(stdout);
}

int main(void) {
  scoped_memory char *path = NULL;
  size_t capacity = 0;
  while (getdelim(&path, &capacity, '\0', stdin) > 0) {
    if (!answer(path))
      return 1;
  }
  return 0;
}
