// Takes a remote box's files from the host, before any command exists. Files and the listings of folders are objects,
// kept in the current folder under the digest of their content, so that only those that are missing need to travel.
#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// One name in a listing, which holds three fields for each: "KIND MODE MODIFIED_MS SIZE", a digest or a link's target,
// and the name.
struct entry {
  char kind;
  mode_t mode;
  long long modified_ms, size;
  const char *object, *name;
};

static int incoming = -1;

// A large tree on a slow disk takes minutes, and neither side may take that for a connection that has been cut.
static void show_life(void) {
  static time_t last;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (now.tv_sec == last)
    return;
  last = now.tv_sec;
  remote_renew_lease();
  wire_send_fields(FRAME_ANSWER, 0, "working", NULL);
  wire_flush();
}

static const char *incoming_name(void) {
  static char name[32];
  snprintf(name, sizeof name, "incoming-%d", getpid());
  return name;
}

void upload_append(const char *bytes, size_t length) {
  if (incoming < 0)
    incoming = open(incoming_name(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (incoming < 0)
    fail("cannot store the box's files");
  for (ssize_t count; length > 0; bytes += count, length -= (size_t)count)
    if ((count = write(incoming, bytes, length)) < 0)
      fail("cannot store the box's files");
}

// DIGEST, of the bytes that have come since the last one
void upload_keep(char **fields) {
  upload_append("", 0);
  if (close(incoming) < 0 || rename(incoming_name(), fields[0]) < 0)
    fail("cannot store the box's files");
  incoming = -1;
}

// Ends with an empty field. The caller frees it.
static char *read_listing(const char *object) {
  struct stat found;
  FILE *file = fopen(object, "re");
  if (!file || fstat(fileno(file), &found) < 0)
    fail("cannot read the listing %s", object);
  char *listing = allocate(NULL, (size_t)found.st_size + 3);
  memset(listing + fread(listing, 1, (size_t)found.st_size, file), 0, 3);
  fclose(file);
  return listing;
}

static bool next_entry(const char **cursor, struct entry *entry) {
  char *rest;
  if (!(entry->kind = **cursor))
    return false;
  show_life();
  entry->mode = (mode_t)strtoul(*cursor + 1, &rest, 10);
  entry->modified_ms = strtoll(rest, &rest, 10);
  entry->size = strtoll(rest, &rest, 10);
  entry->object = rest + strlen(rest) + 1;
  entry->name = entry->object + strlen(entry->object) + 1;
  *cursor = entry->name + strlen(entry->name) + 1;
  return true;
}

// An object's time is that of its last use, by which old ones are cleared away. A crash can leave one cut short.
static void report_missing(const struct entry *wanted) {
  struct stat found;
  if (stat(wanted->object, &found) < 0 || found.st_size != wanted->size ||
      utimensat(AT_FDCWD, wanted->object, NULL, 0) < 0) {
    wire_send_fields(FRAME_ANSWER, 0, wanted->object, NULL);
    return;
  }
  if (wanted->kind != 'd')
    return;
  char *listing = read_listing(wanted->object);
  struct entry entry;
  for (const char *cursor = listing; next_entry(&cursor, &entry);)
    if (entry.kind != 'l')
      report_missing(&entry);
  free(listing);
}

// DIGEST SIZE, of a listing
void upload_need(char **fields) {
  report_missing(&(struct entry){.kind = 'd', .object = fields[0], .size = (long long)number(fields[1])});
}

static bool copy_object(const char *object, int to) {
  static char chunk[MAX_PAYLOAD];
  int from = open(object, O_RDONLY | O_CLOEXEC);
  if (from < 0)
    return false;
  ssize_t count;
  while ((count = read(from, chunk, sizeof chunk)) > 0 && write(to, chunk, (size_t)count) == count)
    show_life();
  close(from);
  return count == 0;
}

static void unpack(const char *object, int folder, uid_t uid, gid_t gid) {
  char *listing = read_listing(object);
  struct entry entry;
  for (const char *cursor = listing; next_entry(&cursor, &entry);) {
    // What the machine's image has under this name gives way.
    unlinkat(folder, entry.name, 0);
    if (entry.kind == 'l') {
      if (symlinkat(entry.object, folder, entry.name) < 0 ||
          fchownat(folder, entry.name, uid, gid, AT_SYMLINK_NOFOLLOW) < 0)
        fail("cannot create %s", entry.name);
      continue;
    }
    if (entry.kind == 'd')
      mkdirat(folder, entry.name, 0700);
    int flags = entry.kind == 'd' ? O_RDONLY | O_DIRECTORY : O_WRONLY | O_CREAT | O_EXCL;
    int fd = openat(folder, entry.name, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct timespec modified = {entry.modified_ms / 1000, entry.modified_ms % 1000 * 1000000};
    if (fd >= 0 && entry.kind == 'd')
      unpack(entry.object, fd, uid, gid);
    else if (fd < 0 || !copy_object(entry.object, fd) || futimens(fd, (struct timespec[]){modified, modified}) < 0)
      fail("cannot create %s", entry.name);
    if (fchown(fd, uid, gid) < 0 || fchmod(fd, entry.mode) < 0)
      fail("cannot hand over %s", entry.name);
    close(fd);
  }
  free(listing);
}

// DIGEST FOLDER UID GID. Copies, so that no box can change an object.
void upload_unpack(char **fields) {
  int folder = open(fields[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    fail("cannot open %s", fields[1]);
  unpack(fields[0], folder, number(fields[2]), number(fields[3]));
  close(folder);
}

// Answers with an empty field, which shows the host that every earlier step has been taken.
void upload_settle(char **fields) {
  (void)fields;
  wire_send_fields(FRAME_ANSWER, 0, "", NULL);
}

// SCRIPT, which gets the stream and starts the helper of the box itself.
void upload_become(char **fields) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  alarm(0);
  execl("/bin/sh", "sh", "-c", fields[0], NULL);
  fail("cannot run /bin/sh");
}
