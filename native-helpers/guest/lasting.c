// The root of a box on an image, whose changes are on a disk that outlasts the box.
#include "guest.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16 };

static int root = -1;
static char upper[256];
static uint64_t at_start, sum;

static int add_entry(const char *path, const struct stat *found, int type, struct FTW *place) {
  (void)path;
  (void)place;
  if (type == FTW_NS)
    return 1;
  sum += (uint64_t)found->st_ctim.tv_sec * 1000000000 + (uint64_t)found->st_ctim.tv_nsec;
  return 0;
}

// Any change alters the change time of a file or of its folder. 0 means that it is not known.
static uint64_t fingerprint(void) {
  sum = 0;
  return *upper && nftw(upper, add_entry, OPEN_FOLDERS, FTW_PHYS) == 0 ? sum : 0;
}

// UPPER, the root's upper layer if its disk is new, or else nothing
void lasting_begin(char **fields) {
  if ((root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
    fail("cannot open the root");
  snprintf(upper, sizeof upper, "%s", fields[0]);
  at_start = fingerprint();
}

static bool flush(void) {
  // Linux reports a failed write only once.
  static bool has_failed;
  has_failed |= syncfs(root) < 0;
  return !has_failed;
}

void lasting_flush(void) { wire_send_fields(FRAME_ROOT, 0, flush() ? "flushed" : "failed", NULL); }

void lasting_finish(void) {
  if (root < 0)
    return;
  bool is_unused = at_start && fingerprint() == at_start;
  wire_send_fields(FRAME_ROOT, 0, is_unused ? "unused" : flush() ? "saved" : "failed", NULL);
}
