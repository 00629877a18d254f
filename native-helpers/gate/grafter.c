#include "gate/grafter.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>

#include "common/mounts.h"
#include "common/scoped.h"
#include "gate/covers.h"
#include "gate/message.h"
#include "gate/process.h"
#include "gate/submount.h"

struct graft {
  struct graft *next;
  char *path;
  /** The gate's own folder, and the one that holds it. A process that was already there still walks on from it. */
  int covered, parent;
  /** The folder that it shows. */
  int source;
  bool has_submount;
};

struct grafter {
  struct trees *trees;
  int commands;
  pthread_mutex_t lock;
  struct graft *grafts;
};

struct job {
  struct grafter *grafter;
  struct frame frame;
};

static void graft_free(struct graft *graft) {
  close_scoped(&graft->covered);
  close_scoped(&graft->parent);
  close_scoped(&graft->source);
  free(graft->path);
  free(graft);
}

/** Opens the gate's folder that holds `path`, even where a graft now covers it. */
static int open_parent(struct grafter *grafter, const char *path) {
  pthread_mutex_lock(&grafter->lock);
  int start = grafter->trees->gate;
  size_t skipped = 0;
  const char *project = grafter->trees->project_path;
  if (project && is_within(path, project) && strcmp(path, project) != 0) {
    start = grafter->trees->project;
    skipped = strlen(project);
  }
  for (const struct graft *graft = grafter->grafts; graft; graft = graft->next) {
    size_t length = strlen(graft->path);
    if (length <= skipped || strncmp(path, graft->path, length) != 0 || path[length] != '/')
      continue;
    start = graft->covered;
    skipped = length;
  }
  scoped_fd from = fcntl(start, F_DUPFD_CLOEXEC, 0);
  pthread_mutex_unlock(&grafter->lock);
  scoped_memory char *rest = must(strndup(path + skipped, (size_t)(last_name(path) - path) - skipped));
  return open_beneath(from, rest, O_PATH | O_DIRECTORY);
}

static int mount_graft(struct grafter *grafter, struct graft *graft, bool writable, const char *submount) {
  graft->covered = graft->parent < 0 ? -1 : open_beneath(graft->parent, last_name(graft->path), O_PATH | O_DIRECTORY);
  if (graft->covered < 0)
    return errno;
  if (graft->has_submount)
    return writable ? graft_with_submount(grafter->trees->vault, graft->source, graft->covered, submount) : EPROTO;
  return bind_onto(graft->source, graft->covered, writable) < 0 ? errno : 0;
}

static int add_graft(struct grafter *grafter, const char *path, enum layer layer, bool writable, const char *submount) {
  // A program that is in the gate's folder goes on opening files there, whose locks the graft would not share.
  if (writable && is_entered_through(grafter->trees->gate, path))
    return EBUSY;
  scoped_fd source = layer_open(&grafter->trees->layers, layer, path, O_PATH | O_DIRECTORY);
  if (source < 0)
    return errno;
  struct graft *graft = must(malloc(sizeof *graft));
  *graft = (struct graft){.path = must(strdup(path)),
                          .parent = open_parent(grafter, path),
                          .source = take_fd(&source),
                          .has_submount = *submount};
  int error = mount_graft(grafter, graft, writable, submount);
  if (error != 0) {
    graft_free(graft);
    return error;
  }
  pthread_mutex_lock(&grafter->lock);
  graft->next = grafter->grafts;
  grafter->grafts = graft;
  pthread_mutex_unlock(&grafter->lock);
  return 0;
}

/** The caller holds the lock. */
static struct graft **find(struct grafter *grafter, const char *path) {
  struct graft **link = &grafter->grafts;
  while (*link && strcmp((*link)->path, path) != 0)
    link = &(*link)->next;
  return link;
}

static int unmount(const struct graft *graft, bool force) {
  char target[sizeof(struct fd_path) + NAME_MAX + 1];
  snprintf(target, sizeof target, "%s/%s", fd_path(graft->parent).text, last_name(graft->path));
  if (umount2(target, UMOUNT_NOFOLLOW | (force ? MNT_DETACH : 0)) == 0)
    return force ? ETXTBSY : 0;
  if (errno != EINVAL && errno != ENOENT)
    return errno;
  // The kernel detached it when its name went. A folder that was only moved can still be used by whoever had it open.
  struct stat status;
  return fstat(graft->source, &status) == 0 && status.st_nlink == 0 ? 0 : ETXTBSY;
}

static int seal(const struct graft *graft, bool force) {
  if (!force)
    return EBUSY;
  scoped_fd top = open_beneath(graft->parent, last_name(graft->path), O_PATH | O_DIRECTORY);
  if (top >= 0 && is_mount_root(top))
    return seal_graft(graft->path, top, graft->covered);
  // It went with its folder, and can no longer be reached to be sealed.
  return top >= 0 || errno == ENOENT ? ETXTBSY : errno;
}

/**
 * EBUSY if the box may be using it. With `force` it goes all the same. ETXTBSY says that it is gone, but the box may
 * have kept it. The broker sends one command for a path at a time.
 */
static int remove_graft(struct grafter *grafter, const char *path, bool force) {
  pthread_mutex_lock(&grafter->lock);
  struct graft *graft = *find(grafter, path);
  pthread_mutex_unlock(&grafter->lock);
  if (!graft)
    return 0;
  int error = graft->has_submount ? seal(graft, force) : unmount(graft, force);
  if (error != 0 && error != ETXTBSY)
    return error;
  pthread_mutex_lock(&grafter->lock);
  *find(grafter, path) = graft->next;
  pthread_mutex_unlock(&grafter->lock);
  graft_free(graft);
  return error;
}

static int run_command(struct grafter *grafter, const char *name, struct frame *frame, const char **path) {
  if (strcmp(name, "steps") == 0)
    return run_steps(grafter->trees, frame, path);
  *path = frame_text(frame);
  int gate = grafter->trees->gate;
  if (strcmp(name, "served") == 0)
    return check_served(gate, *path);
  if (strcmp(name, "uncover") == 0)
    return uncover(gate, *path);
  if (strcmp(name, "fix") == 0)
    return fix_in_place(gate, *path);
  bool flag = frame_number(frame, 1);
  if (frame->broken || **path != '/')
    return EPROTO;
  if (strcmp(name, "ungraft") == 0)
    return remove_graft(grafter, *path, flag);
  if (strcmp(name, "cover") == 0) {
    scoped_fd parent = open_parent(grafter, *path);
    return cover(gate, *path, parent, flag);
  }
  enum layer layer = (enum layer)frame_number(frame, LAYER_PRIVATE);
  const char *submount = frame_text(frame);
  return frame->broken ? EPROTO : add_graft(grafter, *path, layer, flag, submount);
}

static void *run_job(void *argument) {
  struct job *job = argument;
  struct grafter *grafter = job->grafter;
  const char *name = frame_text(&job->frame);
  long id = frame_number(&job->frame, LONG_MAX);
  struct message result = {0};
  if (strcmp(name, "process") == 0) {
    begin_done(&result, id, 0);
    describe_process(&result, (pid_t)frame_number(&job->frame, INT_MAX));
  } else if (strcmp(name, "paths") == 0) {
    begin_done(&result, id, 0);
    describe_paths(&result, (pid_t)frame_number(&job->frame, INT_MAX));
  } else {
    const char *path = "";
    begin_done(&result, id, run_command(grafter, name, &job->frame, &path));
    message_text(&result, path);
  }
  pthread_mutex_lock(&grafter->lock);
  message_send(&result, grafter->commands);
  pthread_mutex_unlock(&grafter->lock);
  frame_free(&job->frame);
  free(job);
  return NULL;
}

void run_grafter(struct trees *trees, int commands) {
  struct grafter grafter = {.trees = trees, .commands = commands, .lock = PTHREAD_MUTEX_INITIALIZER};
  for (struct frame frame; frame_read(commands, &frame);) {
    struct job *job = must(malloc(sizeof *job));
    *job = (struct job){.grafter = &grafter, .frame = frame};
    // A graft waits for its folder's lock, and a process's arguments for its memory's. A held call may have either, and
    // a revocation must not queue behind it.
    bool may_wait = strcmp(frame.bytes, "steps") != 0 && strcmp(frame.bytes, "ungraft") != 0;
    pthread_t thread;
    if (may_wait && pthread_create(&thread, NULL, run_job, job) == 0) {
      pthread_detach(thread);
    } else {
      run_job(job);
    }
  }
  _exit(0);
}
