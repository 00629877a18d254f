// Finds what the box has changed by comparing each tracked folder with what has been sent, on a thread of its own.
// Over an overlay only the upper layer is listed, so a pass costs what has changed and not what the project holds.
#include "guest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

enum record {
  RECORD_FOLDER = 1,
  RECORD_FILE,
  RECORD_CHUNK,
  RECORD_COMMIT,
  RECORD_LINK,
  RECORD_REMOVE,
  RECORD_SKIP,
  RECORD_CAUGHT_UP
};
enum { MAX_TREES = 1024, MAX_DEPTH = 128, MAX_PATH = 3072, MIN_PAUSE_MS = 500, CLOCK_TICK_MS = 50 };

// What the host was last told about one name.
struct node {
  char *name;
  // 0 where it was removed.
  mode_t mode;
  ino_t inode;
  off_t size;
  long long changed_ns;
  // A folder none of whose content comes from the host's own copy.
  bool is_whole;
  bool is_unreadable;
  struct node *children;
  size_t count;
};

struct pass {
  uint32_t tree;
  bool is_silent;
  char path[PATH_MAX];
};

static struct {
  int shown, upper;
  struct node root;
  // Relative paths that hold something else.
  char **untracked;
  size_t untracked_count;
} trees[MAX_TREES];
static size_t tree_count;
static int stream[2] = {-1, -1};
// A byte asks for a pass at once, and the end for the last one.
static int wake[2] = {-1, -1};
static FILE *output;

static long long nanoseconds(struct timespec time) { return time.tv_sec * 1000000000LL + time.tv_nsec; }

static long long now_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return nanoseconds(now);
}

static void send_bytes(const struct pass *pass, enum record type, const void *bytes, size_t length) {
  uint8_t header[HEADER_BYTES];
  wire_header(header, type, pass->tree, length);
  fwrite(header, 1, sizeof header, output);
  fwrite(bytes, 1, length, output);
}

static void send_record(const struct pass *pass, enum record type, const char *detail) {
  static char payload[2 * PATH_MAX + 2];
  if (!pass->is_silent)
    send_bytes(pass, type, payload, (size_t)snprintf(payload, sizeof payload, "%s%c%s", pass->path, 0, detail) + 1);
}

static bool send_file(const struct pass *pass, int folder, const char *name, const struct stat *found) {
  static char chunk[MAX_PAYLOAD];
  int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (fd < 0)
    return false;
  long long modified_ms = found->st_mtim.tv_sec < 0 ? 0 : nanoseconds(found->st_mtim) / 1000000;
  snprintf(chunk, sizeof chunk, "%u %lld", found->st_mode & 0777, modified_ms < 0 ? 0 : modified_ms);
  send_record(pass, RECORD_FILE, chunk);
  // No further than its size when it was seen: a file that grows for ever must not hold up the others.
  ssize_t count;
  for (off_t left = found->st_size; left > 0 && (count = read(fd, chunk, sizeof chunk)) > 0; left -= count)
    send_bytes(pass, RECORD_CHUNK, chunk, (size_t)count);
  send_bytes(pass, RECORD_COMMIT, "", 0);
  close(fd);
  return true;
}

// For a helper that is neither root nor allowed to read past a file's mode. The host is told once.
static void skip_unreadable(const struct pass *pass, struct node *node) {
  if (!node->is_unreadable)
    send_record(pass, RECORD_SKIP, "unreadable");
  node->is_unreadable = true;
}

static bool send_link(const struct pass *pass, int folder, const char *name) {
  static char target[PATH_MAX];
  ssize_t length = readlinkat(folder, name, target, sizeof target - 1);
  if (length <= 0)
    return false;
  target[length] = '\0';
  send_record(pass, RECORD_LINK, target);
  return true;
}

static void forget(struct node *node) {
  for (size_t i = 0; i < node->count; i++) {
    forget(&node->children[i]);
    free(node->children[i].name);
  }
  free(node->children);
  *node = (struct node){.name = node->name};
}

static int open_folder(int parent, const char *name) {
  return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

// The folder was made anew or renamed, so what the host has under its name is no longer part of it.
static bool hides_lower(int upper) {
  return fgetxattr(upper, "trusted.overlay.opaque", NULL, 0) > 0 ||
         fgetxattr(upper, "trusted.overlay.redirect", NULL, 0) > 0;
}

static void scan(struct pass *pass, struct node *folder, int shown, int upper, int depth);

static void visit_folder(struct pass *pass, struct node *node, bool is_new, int shown, int upper, int depth) {
  struct stat found;
  if (shown < 0 || fstat(shown, &found) < 0)
    return;
  bool is_whole = upper < 0 || node->is_whole || (!is_new && !S_ISDIR(node->mode)) || hides_lower(upper);
  if (is_whole && !node->is_whole) {
    send_record(pass, RECORD_REMOVE, "");
    forget(node);
  }
  if (node->mode != found.st_mode) {
    char mode[16];
    snprintf(mode, sizeof mode, "%u", found.st_mode & 0777);
    send_record(pass, RECORD_FOLDER, mode);
  }
  node->mode = found.st_mode;
  node->is_whole = is_whole;
  scan(pass, node, shown, is_whole ? -1 : upper, depth + 1);
}

static void visit(struct pass *pass, struct node *node, bool is_new, int shown, int upper, int depth) {
  struct stat found;
  if (fstatat(shown, node->name, &found, AT_SYMLINK_NOFOLLOW) < 0) {
    if (errno == EACCES)
      skip_unreadable(pass, node);
    if (errno != ENOENT)
      return;
    found.st_mode = 0;
  }
  if (S_ISDIR(found.st_mode)) {
    int shown_child = open_folder(shown, node->name);
    if (shown_child < 0 && errno == EACCES)
      skip_unreadable(pass, node);
    else
      node->is_unreadable = false;
    int upper_child = upper < 0 ? -1 : open_folder(upper, node->name);
    if (upper < 0 || upper_child >= 0)
      visit_folder(pass, node, is_new, shown_child, upper_child, depth);
    close(shown_child);
    close(upper_child);
    return;
  }
  // Sockets and pipes belong to running programs, and do not outlive the box.
  if (!S_ISREG(found.st_mode) && !S_ISLNK(found.st_mode)) {
    if (is_new || node->mode)
      send_record(pass, RECORD_REMOVE, "");
    forget(node);
    return;
  }
  long long changed_ns = nanoseconds(found.st_ctim);
  if (node->mode == found.st_mode && node->inode == found.st_ino && node->size == found.st_size &&
      node->changed_ns == changed_ns)
    return;
  // A write within the same tick of the clock would leave no trace, so so fresh a file is sent again.
  bool is_settled = pass->is_silent || now_ns(CLOCK_REALTIME) - changed_ns > CLOCK_TICK_MS * 1000000LL;
  bool is_sent = pass->is_silent || (S_ISLNK(found.st_mode) ? send_link(pass, shown, node->name)
                                                            : send_file(pass, shown, node->name, &found));
  if (!is_sent && errno == EACCES) {
    skip_unreadable(pass, node);
    return;
  }
  forget(node);
  node->mode = found.st_mode;
  node->inode = found.st_ino;
  node->size = found.st_size;
  node->changed_ns = is_settled && is_sent ? changed_ns : -1;
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

// Appends the names that `folder` does not know yet.
static void add_new_names(struct node *folder, int fd) {
  int own = open_folder(fd, ".");
  DIR *listing = own < 0 ? NULL : fdopendir(own);
  if (!listing)
    return;
  size_t known = folder->count;
  size_t capacity = known;
  for (struct dirent *entry; (entry = readdir(listing));) {
    struct node node = {.name = entry->d_name};
    if (strcmp(node.name, ".") == 0 || strcmp(node.name, "..") == 0 ||
        (known && bsearch(&node, folder->children, known, sizeof node, by_name)))
      continue;
    if (folder->count == capacity)
      folder->children = allocate(folder->children, (capacity = capacity * 2 + 4) * sizeof node);
    size_t size = strlen(node.name) + 1;
    node.name = memcpy(allocate(NULL, size), node.name, size);
    folder->children[folder->count++] = node;
  }
  closedir(listing);
}

static bool is_untracked(const struct pass *pass) {
  for (size_t i = 0; i < trees[pass->tree].untracked_count; i++)
    if (strcmp(trees[pass->tree].untracked[i], pass->path) == 0)
      return true;
  return false;
}

static void scan(struct pass *pass, struct node *folder, int shown, int upper, int depth) {
  size_t known = folder->count;
  size_t base = strlen(pass->path);
  size_t kept = 0;
  add_new_names(folder, upper < 0 ? shown : upper);
  bool has_new = folder->count > known;
  for (size_t i = 0; i < folder->count; i++) {
    struct node *node = &folder->children[i];
    bool is_reachable = depth < MAX_DEPTH && base + 1 + strlen(node->name) <= MAX_PATH;
    if (is_reachable) {
      snprintf(pass->path + base, sizeof pass->path - base, "%s%s", base ? "/" : "", node->name);
      if (node->mode || !is_untracked(pass))
        visit(pass, node, i >= known, shown, upper, depth);
      pass->path[base] = '\0';
    } else if (i >= known) {
      send_record(pass, RECORD_SKIP, "");
    }
    // A removed name is remembered only while it is listed, as the overlay's whiteout.
    struct stat listed;
    if (node->mode || node->is_unreadable ||
        fstatat(upper < 0 ? shown : upper, node->name, &listed, AT_SYMLINK_NOFOLLOW) == 0)
      folder->children[kept++] = *node;
    else
      free(node->name);
  }
  folder->count = kept;
  if (has_new)
    qsort(folder->children, kept, sizeof *folder->children, by_name);
}

static void scan_all(bool is_silent) {
  for (uint32_t i = 0; i < tree_count; i++) {
    struct pass pass = {.tree = i, .is_silent = is_silent};
    scan(&pass, &trees[i].root, trees[i].shown, trees[i].upper, 0);
  }
}

static void *follow(void *unused) {
  long long pause_ms = MIN_PAUSE_MS;
  for (bool is_last = false; !is_last;) {
    char byte;
    bool is_woken = poll(&(struct pollfd){.fd = wake[0], .events = POLLIN}, 1, (int)pause_ms) > 0;
    is_last = is_woken && read(wake[0], &byte, 1) != 1;
    long long started = now_ns(CLOCK_THREAD_CPUTIME_ID);
    scan_all(false);
    if (is_woken && !is_last)
      send_bytes(&(struct pass){0}, RECORD_CAUGHT_UP, "", 0);
    fflush(output);
    // A tenth of one core at most.
    pause_ms = MIN_PAUSE_MS + (now_ns(CLOCK_THREAD_CPUTIME_ID) - started) * 9 / 1000000;
  }
  fclose(output);
  return unused;
}

// FOLDER UPPER. UPPER is empty where FOLDER is not an overlay.
void changes_track(char **fields) {
  if (tree_count == MAX_TREES)
    fail("more than %d folders are writable", MAX_TREES);
  trees[tree_count].shown = open_folder(AT_FDCWD, fields[0]);
  trees[tree_count].upper = *fields[1] ? open_folder(AT_FDCWD, fields[1]) : -1;
  if (trees[tree_count].shown < 0 || (*fields[1] && trees[tree_count].upper < 0))
    fail("cannot watch %s", fields[0]);
  tree_count++;
}

// PATH, relative to the folder that was tracked last
void changes_untrack(char **fields) {
  if (!tree_count)
    fail("no folder is tracked");
  size_t size = strlen(fields[0]) + 1;
  size_t count = ++trees[tree_count - 1].untracked_count;
  char **paths = (char **)allocate((void *)trees[tree_count - 1].untracked, count * sizeof *paths);
  paths[count - 1] = memcpy(allocate(NULL, size), fields[0], size);
  trees[tree_count - 1].untracked = paths;
}

// Mount points and links made during set-up are not the box's changes.
void changes_take_baseline(void) { scan_all(true); }

void changes_start(void) {
  pthread_t thread;
  if (!tree_count)
    return;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, stream) < 0 || pipe2(wake, O_CLOEXEC) < 0 ||
      !(output = fdopen(stream[1], "w")) || (errno = pthread_create(&thread, NULL, follow, NULL)))
    fail("cannot watch for file changes");
  channel_add(CHANNEL_CHANGES, stream[0], TO_HOST);
}

// After the last pass has begun the write fails, and the end of the channel answers instead.
void changes_catch_up(void) { (void)!write(wake[1], "", 1); }

void changes_finish(void) {
  close(wake[1]);
  wake[1] = -1;
}
