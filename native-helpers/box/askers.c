#include "box/askers.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "box/processes.h"
#include "common/scoped.h"

/** How many threads and descriptors one connection may cost. */
#define SEARCH_BUDGET 1024

struct search {
  struct askers *askers;
  char link[32];
  int budget;
  bool found;
};

static void append_command_line(pid_t pid, char name[ASKER_NAME_BYTES]) {
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
  size_t start = strlen(name) + 1;
  if (start == 1 || start >= ASKER_NAME_BYTES - 1)
    return;
  scoped_fd file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, name + start, ASKER_NAME_BYTES - 1 - start);
  if (length <= 0)
    return;
  size_t end = start + (size_t)length;
  name[start - 1] = '\n';
  for (size_t at = start; at < end; at++) {
    if (name[at] == '\0')
      name[at] = ' ';
  }
  name[end] = '\0';
}

static void name_process(pid_t pid, char name[ASKER_NAME_BYTES]) {
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/%d/comm", pid);
  scoped_fd file = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = file < 0 ? 0 : read(file, name, ASKER_NAME_BYTES - 1);
  name[length > 0 ? length - 1 : 0] = '\0';
  // Node names its first thread, and so itself, MainThread.
  if (strcmp(name, "MainThread") == 0 || strcmp(name, "node-MainThread") == 0)
    memcpy(name, "node", sizeof "node");
  append_command_line(pid, name);
}

pid_t peer_of(int socket) {
  struct ucred peer = {0};
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 ? peer.pid : 0;
}

void name_unix_asker(int accepted, char name[ASKER_NAME_BYTES]) { name_process(peer_of(accepted), name); }

union endpoint {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
};

static void copy_endpoint(const union endpoint *from, __be32 address[4], __be16 *port) {
  bool is_v4 = from->any.sa_family == AF_INET;
  memcpy(address, is_v4 ? (const void *)&from->v4.sin_addr : (const void *)&from->v6.sin6_addr, is_v4 ? 4 : 16);
  *port = is_v4 ? from->v4.sin_port : from->v6.sin6_port;
}

/** The inode of the socket at the other end, or 0. */
static unsigned inode_of_peer(int diagnostics, int accepted) {
  union endpoint near = {.v6 = {0}};
  union endpoint far = {.v6 = {0}};
  if (getsockname(accepted, &near.any, &(socklen_t){sizeof near}) < 0)
    return 0;
  if (getpeername(accepted, &far.any, &(socklen_t){sizeof far}) < 0)
    return 0;
  struct {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
  } request = {
      {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
      {.sdiag_family = (__u8)far.any.sa_family,
       .sdiag_protocol = IPPROTO_TCP,
       .idiag_states = ~0U,
       .id.idiag_cookie = {~0U, ~0U}},
  };
  copy_endpoint(&far, request.body.id.idiag_src, &request.body.id.idiag_sport);
  copy_endpoint(&near, request.body.id.idiag_dst, &request.body.id.idiag_dport);
  struct {
    struct nlmsghdr header;
    struct inet_diag_msg body;
  } reply;
  if (send(diagnostics, &request, sizeof request, 0) < 0)
    return 0;
  if (recv(diagnostics, &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply)
    return 0;
  return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ? reply.body.idiag_inode : 0;
}

static bool check(struct search *search, pid_t process, int fd) {
  char path[48];
  char link[sizeof search->link] = "";
  (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", process, fd);
  search->budget--;
  if (readlink(path, link, sizeof link - 1) < 0 || strcmp(link, search->link) != 0)
    return false;
  search->askers->last_process = process;
  search->askers->last_fd = fd;
  return search->found = true;
}

static bool search_process(pid_t process, pid_t thread, void *context) {
  struct search *search = context;
  char path[32];
  (void)snprintf(path, sizeof path, "/proc/%d/fd", process);
  DIR *fds = process == thread ? opendir(path) : NULL;
  for (struct dirent *entry; fds && search->budget > 0 && (entry = readdir(fds));) {
    if (entry->d_name[0] != '.' && check(search, process, (int)strtol(entry->d_name, NULL, 10)))
      break;
  }
  if (fds)
    closedir(fds);
  return !search->found && --search->budget > 0;
}

void name_tcp_asker(struct askers *askers, int accepted, char name[ASKER_NAME_BYTES]) {
  name[0] = '\0';
  unsigned inode = askers->diagnostics < 0 ? 0 : inode_of_peer(askers->diagnostics, accepted);
  if (inode == 0)
    return;
  struct search search = {.askers = askers, .budget = SEARCH_BUDGET};
  (void)snprintf(search.link, sizeof search.link, "socket:[%u]", inode);
  for (int step = 0; askers->last_process && !search.found && step < 3; step++) {
    check(&search, askers->last_process, askers->last_fd + step);
  }
  if (!search.found)
    visit_threads(askers->init, search_process, &search);
  if (search.found)
    name_process(askers->last_process, name);
}
