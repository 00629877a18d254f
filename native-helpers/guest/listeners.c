#include "box/dns.h"
#include "guest.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { CAPTURE_PORT = 1, DNS_PORT = 53, BACKLOG = 4096 };

static struct listener {
  int fd;
  unsigned port;
  // What the host is told each connection is.
  char kind[16];
  bool is_for_containers;
} listeners[MAX_LISTENERS];
static size_t listener_count;
static bool is_capturing;
static struct names issued;

static struct sockaddr_un address_of(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  return address;
}

int connect_to_path(const char *path) {
  struct sockaddr_un address = address_of(path);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
    return fd;
  close(fd);
  return -1;
}

static int listen_at(const void *address, socklen_t size, int type) {
  int fd = socket(((const struct sockaddr *)address)->sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  // A captured connection has its destination's port as its own. Without this, no server of the box could have that
  // port until a minute after the connection had ended.
  if (fd >= 0 && type == SOCK_STREAM)
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (fd < 0 || (bind(fd, address, size) == 0 && (type == SOCK_DGRAM || listen(fd, BACKLOG) == 0)))
    return fd;
  close(fd);
  return -1;
}

static int listen_on_loopback(unsigned port, int type) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  loopback_up();
  return listen_at(&address, sizeof address, type);
}

static void remember(int fd, unsigned port, const char *kind) {
  if (listener_count == MAX_LISTENERS)
    fail("there are too many listeners");
  listeners[listener_count] = (struct listener){.fd = fd, .port = port};
  snprintf(listeners[listener_count++].kind, sizeof listeners->kind, "%s", kind);
}

// KIND PORT|PATH
void listeners_add(char **fields) {
  struct sockaddr_un path = address_of(fields[1]);
  unsigned port = *fields[1] == '/' ? 0 : (unsigned)number(fields[1]);
  int fd = port ? listen_on_loopback(port, SOCK_STREAM) : listen_at(&path, sizeof path, SOCK_STREAM);
  if (fd < 0 || (!port && chmod(fields[1], 0666) < 0))
    fail("cannot listen at %s", fields[1]);
  remember(fd, port, fields[0]);
}

// Where the kernel refuses, the box is just as closed, and STARTED says that only the proxy port leads out.
void listeners_capture(char **fields) {
  (void)fields;
  int catcher = listen_on_loopback(CAPTURE_PORT, SOCK_STREAM);
  int names = listen_on_loopback(DNS_PORT, SOCK_DGRAM);
  is_capturing = catcher >= 0 && names >= 0 && capture_into(catcher, CAPTURE_PORT);
  if (is_capturing) {
    remember(catcher, CAPTURE_PORT, "captured");
    remember(names, 0, "dns");
  } else {
    close(catcher);
    close(names);
  }
}

bool listeners_are_capturing(void) { return is_capturing; }

bool listeners_own_port(unsigned port) {
  for (size_t i = 0; i < listener_count; i++)
    if (listeners[i].port == port)
      return true;
  return false;
}

size_t listeners_watch(struct pollfd *fds) {
  // At the limit, new connections wait in the backlog.
  for (size_t i = 0; i < listener_count; i++) {
    bool waits = channels_are_full() && strcmp(listeners[i].kind, "dns") != 0;
    fds[i] = (struct pollfd){.fd = waits ? -1 : listeners[i].fd, .events = POLLIN};
  }
  return listener_count;
}

static void hand_over_captured(int fd) {
  uint32_t address;
  unsigned port;
  char literal[INET_ADDRSTRLEN];
  char port_text[8];
  if (!capture_destination(fd, &address, &port) || !port) {
    close(fd);
    return;
  }
  const char *name = dns_name_of(&issued, address);
  inet_ntop(AF_INET, &(struct in_addr){htonl(address)}, literal, sizeof literal);
  snprintf(port_text, sizeof port_text, "%u", port);
  channel_open(fd, "captured", name ? name : literal, port_text);
}

static void answer_query(const struct listener *listener) {
  int fd = listener->fd;
  uint8_t packet[DNS_PACKET_BYTES];
  struct sockaddr_in from;
  socklen_t size = sizeof from;
  ssize_t length = recvfrom(fd, packet, sizeof packet, 0, (struct sockaddr *)&from, &size);
  if (length <= 0)
    return;
  size_t reply = (listener->is_for_containers ? dns_answer_container : dns_answer)(&issued, packet, (size_t)length);
  if (reply)
    sendto(fd, packet, reply, 0, (struct sockaddr *)&from, size);
}

// A container has a loopback of its own, so from now on this entry answers names at the machine's address.
static void hand_over_to_engine(struct listener *listener) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(DNS_PORT), .sin_addr = {htonl(OWN_ADDRESS)}};
  engine_start(listener->fd);
  int fd = listen_at(&address, sizeof address, SOCK_DGRAM);
  *listener = (struct listener){.fd = fd, .kind = "dns", .is_for_containers = true};
}

void listeners_serve(const struct pollfd *fds, size_t count) {
  for (size_t i = 0; i < count; i++) {
    struct listener *listener = &listeners[i];
    if (!fds[i].revents)
      continue;
    if (strcmp(listener->kind, "engine") == 0) {
      hand_over_to_engine(listener);
      continue;
    }
    if (strcmp(listener->kind, "dns") == 0) {
      answer_query(listener);
      continue;
    }
    for (int fd; !channels_are_full() && (fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
      if (strcmp(listener->kind, "captured") == 0)
        hand_over_captured(fd);
      else
        channel_open(fd, listener->kind, NULL, NULL);
    }
  }
}
