// vitrine-gate MOUNTPOINT: mounts the gate there, and serves it as the broker on descriptor 3 directs.
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "common/scoped.h"
#include "gate/grafter.h"
#include "gate/questions.h"

#define BROKER_FD 3
#define SIGNAL_CHECK_MS 25

struct server {
  struct gate gate;
  int vault;
  int grafter;
  /** The project's path, where it is a draft. */
  char *draft;
};

static int check(int result, const char *what) {
  if (result >= 0)
    return result;
  send_done(BROKER_FD, 0, errno, what);
  _exit(1);
}

static int make_vault(const char *mountpoint) {
  check(mount("tmpfs", mountpoint, "tmpfs", MS_NOSUID | MS_NODEV, "size=8m,nr_inodes=4096,mode=700"), "tmpfs");
  int vault = check(open(mountpoint, O_PATH | O_CLOEXEC), "tmpfs");
  check(mkdirat(vault, VAULT_HOME, 0700), "tmpfs");
  check(mkdirat(vault, VAULT_PROJECT, 0700), "tmpfs");
  check(mkdirat(vault, VAULT_STAGED, 0700), "tmpfs");
  check(mkdirat(vault, VAULT_EMPTY_FOLDER, 0), "tmpfs");
  check(mknodat(vault, VAULT_EMPTY_FILE, S_IFREG, 0), "tmpfs");
  return vault;
}

static int mount_gate(const char *mountpoint) {
  int device = check(open("/dev/fuse", O_RDWR | O_CLOEXEC | O_NONBLOCK), "/dev/fuse");
  char options[128];
  snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=%u,group_id=%u", device, getuid(), getgid());
  check(mount("vitrine", mountpoint, "fuse", MS_NOSUID | MS_NODEV, options), "mount");
  check(mount(NULL, mountpoint, NULL, MS_SHARED, NULL), "mount");
  return device;
}

static void start_grafter(struct server *server, struct trees *trees, int device) {
  int pair[2];
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), "socketpair");
  server->gate.grafter = check(fork(), "fork");
  if (server->gate.grafter == 0) {
    // While any process holds the device, a call that waits for a dead gate can never be killed.
    close(device);
    close(BROKER_FD);
    close(pair[0]);
    run_grafter(trees, pair[1]);
  }
  close(pair[1]);
  server->grafter = pair[0];
}

/** Files are served with the person's own permissions, not with those of the namespace's owner. */
static void drop_capabilities(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
  check((int)syscall(SYS_capset, &header, none), "capset");
}

static void on_init(void *gate, struct fuse_conn_info *connection) {
  (void)gate;
  connection->want &= ~(unsigned)(FUSE_CAP_SPLICE_READ | FUSE_CAP_HANDLE_KILLPRIV | FUSE_CAP_ASYNC_DIO);
}

static struct fuse_session *start_session(struct gate *gate, int device) {
  struct fuse_lowlevel_ops operations = {.init = on_init};
  add_name_operations(&operations);
  add_change_operations(&operations);
  add_file_operations(&operations);
  add_listing_operations(&operations);
  struct fuse_args arguments = FUSE_ARGS_INIT(1, (char *[]){"vitrine-gate"});
  struct fuse_session *session = fuse_session_new(&arguments, &operations, sizeof operations, gate);
  fuse_opt_free_args(&arguments);
  char name[32];
  snprintf(name, sizeof name, "/dev/fd/%d", device);
  errno = EINVAL;
  check(session ? fuse_session_mount(session, name) : -1, "libfuse");
  return session;
}

static void take_pins(struct gate *gate, struct frame *frame) {
  free(gate->layers.home);
  gate->layers.home = must(strdup(frame_text(frame)));
  while (frame_has_more(frame)) {
    const char *path = frame_text(frame);
    mode_t type = letter_type(*frame_text(frame));
    nodes_pin(&gate->nodes, path, type, frame_text(frame));
  }
}

/** Makes a file in memory that the broker can show in place of the real one. Its date says nothing, and never changes.
 */
static int stage_file(const struct layers *layers, struct frame *frame) {
  const char *path = frame_text(frame);
  mode_t mode = (mode_t)frame_number(frame, 0777);
  const char *hex = frame_text(frame);
  size_t size = strlen(hex) / 2;
  scoped_memory char *bytes = must(malloc(size + 1));
  for (size_t i = 0; i < size; i++)
    bytes[i] = (char)strtol((char[]){hex[2 * i], hex[(2 * i) + 1], '\0'}, NULL, 16);
  scoped_fd parent = layer_parent(layers, LAYER_STAGED, path, true);
  unlinkat(parent, last_name(path), 0);
  scoped_fd file = openat(parent, last_name(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  struct timespec long_ago[] = {{.tv_sec = 1}, {.tv_sec = 1}};
  return file >= 0 && write_all(file, bytes, size) && futimens(file, long_ago) == 0 ? 0 : errno;
}

static bool pass_graft(struct server *server, struct frame *frame) {
  long id = frame_number(frame, LONG_MAX);
  const char *folder = frame_text(frame);
  if (!frame_number(frame, 1) || !nodes_in_use(&server->gate.nodes, folder))
    return frame_write(server->grafter, frame);
  send_done(server->gate.broker, id, EBUSY, "");
  return true;
}

static bool obey(struct server *server, struct frame *frame) {
  struct gate *gate = &server->gate;
  const char *command = frame_text(frame);
  if (strcmp(command, "ungraft") == 0)
    gate->graft_epoch++;
  static const char *const GRAFTER_COMMANDS[] = {"steps", "ungraft", "process", "paths",
                                                 "cover", "uncover", "served",  "fix"};
  for (size_t i = 0; i < COUNT(GRAFTER_COMMANDS); i++) {
    if (strcmp(command, GRAFTER_COMMANDS[i]) == 0)
      return frame_write(server->grafter, frame);
  }
  if (strcmp(command, "graft") == 0)
    return pass_graft(server, frame);
  if (strcmp(command, "answer") == 0) {
    questions_answer(gate, frame);
  } else if (strcmp(command, "epoch") == 0) {
    gate->epoch++;
  } else if (strcmp(command, "stage") == 0) {
    long id = frame_number(frame, LONG_MAX);
    send_done(gate->broker, id, stage_file(&gate->layers, frame), "");
  } else if (strcmp(command, "draft") == 0) {
    free(server->draft);
    server->draft = must(strdup(frame_text(frame)));
  } else if (strcmp(command, "pins") == 0) {
    take_pins(gate, frame);
  } else {
    return false;
  }
  return !frame->broken;
}

static bool pass_result(struct server *server, struct frame *frame) {
  struct layers *layers = &server->gate.layers;
  // The first result is that of the plan's mounts, the private home among them.
  if (layers->home && layers->roots[LAYER_PRIVATE] < 0) {
    layers->roots[LAYER_PRIVATE] = open_beneath(server->vault, VAULT_HOME, O_PATH);
    layers->project = server->draft;
    layers->project_root = open_beneath(server->vault, VAULT_PROJECT, O_PATH);
  }
  return frame_write(server->gate.broker, frame);
}

static bool take_frame(struct server *server, const struct pollfd *from, bool (*use)(struct server *, struct frame *)) {
  if (!from->revents)
    return true;
  struct frame frame;
  bool taken = frame_read(from->fd, &frame) && use(server, &frame);
  frame_free(&frame);
  return taken;
}

static void serve(struct server *server) {
  struct pollfd watched[] = {{.fd = server->gate.broker, .events = POLLIN},
                             {.fd = server->grafter, .events = POLLIN},
                             {.fd = fuse_session_fd(server->gate.session), .events = POLLIN}};
  struct fuse_buf buffer = {0};
  while (!fuse_session_exited(server->gate.session)) {
    int timeout = questions_check_signals(&server->gate) ? SIGNAL_CHECK_MS : -1;
    if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), timeout)) < 0)
      break;
    if (!take_frame(server, &watched[0], obey) || !take_frame(server, &watched[1], pass_result))
      break;
    if (!watched[2].revents)
      continue;
    int got = fuse_session_receive_buf(server->gate.session, &buffer);
    if (got > 0)
      fuse_session_process_buf(server->gate.session, &buffer);
    if (got < 0 && got != -EAGAIN && got != -EINTR)
      break;
  }
  free(buffer.mem);
}

int main(int count, char **arguments) {
  if (count != 2) {
    fputs("usage: vitrine-gate MOUNTPOINT\n", stderr);
    return 2;
  }
  signal(SIGPIPE, SIG_IGN);
  umask(0);
  struct rlimit files;
  if (getrlimit(RLIMIT_NOFILE, &files) == 0)
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

  struct trees trees = {.vault = make_vault(arguments[1])};
  trees.layers.roots[LAYER_REAL] = check(open("/", O_PATH | O_CLOEXEC), "/");
  trees.layers.roots[LAYER_PRIVATE] = -1;
  trees.layers.roots[LAYER_STAGED] = check(open_beneath(trees.vault, VAULT_STAGED, O_PATH), "tmpfs");
  int device = mount_gate(arguments[1]);
  trees.gate = check(open(arguments[1], O_PATH | O_CLOEXEC), "mount");

  struct server server = {.gate = {.layers = trees.layers, .broker = BROKER_FD, .epoch = 1, .graft_epoch = 1},
                          .vault = trees.vault};
  start_grafter(&server, &trees, device);
  drop_capabilities();
  nodes_init(&server.gate.nodes);
  server.gate.session = start_session(&server.gate, device);
  send_done(BROKER_FD, 0, 0, "");
  serve(&server);
  _exit(0);
}
