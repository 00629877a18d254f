#include "gate/covers.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "common/mounts.h"
#include "common/scoped.h"
#include "gate/layers.h"
#include "gate/process.h"

int check_served(int gate, const char *path) {
  scoped_fd target = open_beneath(gate, path, O_PATH);
  return target < 0 ? errno : is_same_disk(target, "", gate) ? EEXIST : 0;
}

int cover(int gate, const char *path, int parent, bool look_for_users) {
  scoped_fd target = open_beneath(gate, path, O_PATH);
  if (target < 0)
    return errno;
  if (is_same_disk(target, "", gate))
    return EEXIST;
  scoped_fd source = parent < 0 ? -1 : open_beneath(parent, last_name(path), O_PATH);
  if (source < 0 || cover_with(source, target) < 0)
    return parent < 0 ? ENOENT : errno;
  return look_for_users && is_used_directly(gate, path) ? ETXTBSY : 0;
}

int uncover(int gate, const char *path) {
  scoped_fd target = open_beneath(gate, path, O_PATH);
  if (target < 0 || !is_same_disk(target, "", gate))
    return 0;
  return umount2(fd_path(target).text, MNT_DETACH) < 0 ? errno : 0;
}

int fix_in_place(int gate, const char *path) {
  scoped_fd target = open_beneath(gate, path, O_PATH | O_DIRECTORY);
  if (target < 0)
    return errno;
  // The gate itself refuses to move a folder that has a denied path in it.
  if (is_same_disk(target, "", gate) || is_mount_root(target))
    return 0;
  return bind_onto(target, target, true) < 0 ? errno : 0;
}
