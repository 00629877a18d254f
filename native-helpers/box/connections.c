#include "box/connections.h"

#include <arpa/inet.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>

#include "box/inside.h"
#include "box/report.h"
#include "common/scoped.h"

/** 127.0.0.53 */
#define RESOLVER_ADDRESS 0x7f000035U
#define QUERIES_PER_TURN 64

static const char *const events[] = {
    [PROXY] = "proxied",       [OPEN_URL] = "open-url",   [SIGNING] = "signing",
    [CAPTURE_V4] = "captured", [CAPTURE_V6] = "captured",
};

void connections_init(struct connections *connections) {
  for (size_t i = 0; i < LISTENER_COUNT; i++)
    connections->listeners[i] = -1;
  connections->askers.diagnostics = -1;
}

static int listen_transparently(const void *address, socklen_t size, int level, int option) {
  scoped_fd fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  // A captured connection has its destination's port as its own, and must not keep that from a server in the box.
  bool listening = fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   setsockopt(fd, level, option, &(int){1}, sizeof(int)) == 0 &&
                   bind(fd, (const struct sockaddr *)address, size) == 0 && listen(fd, SOMAXCONN) == 0;
  return listening ? take_fd(&fd) : -1;
}

bool connections_listen(struct connections *connections) {
  int *listeners = connections->listeners;
  struct sockaddr_in6 v6 = {
      .sin6_family = AF_INET6, .sin6_port = htons(CAPTURE_PORT), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  struct sockaddr_in v4 = {
      .sin_family = AF_INET, .sin_port = htons(CAPTURE_PORT), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr_in resolver = {.sin_family = AF_INET, .sin_port = htons(53), .sin_addr = {htonl(RESOLVER_ADDRESS)}};
  connections->askers.diagnostics = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  listeners[CAPTURE_V6] = listen_transparently(&v6, sizeof v6, SOL_IPV6, IPV6_TRANSPARENT);
  if ((listeners[CAPTURE_V4] = listen_transparently(&v4, sizeof v4, SOL_IP, IP_TRANSPARENT)) < 0)
    return false;
  if ((listeners[RESOLVER] = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) < 0)
    return false;
  // A lost query costs its program five seconds, and hundreds may be sent at once.
  (void)setsockopt(listeners[RESOLVER], SOL_SOCKET, SO_RCVBUF, &(int){1 << 20}, sizeof(int));
  return bind(listeners[RESOLVER], (struct sockaddr *)&resolver, sizeof resolver) == 0;
}

void connections_adopt(struct connections *connections, int proxy, int open_url, int signing) {
  connections->listeners[PROXY] = proxy;
  connections->listeners[OPEN_URL] = open_url;
  connections->listeners[SIGNING] = signing;
  if ((connections->askers.init = peer_of(open_url)) <= 0)
    fail("init");
}

void connections_watch(const struct connections *connections, struct pollfd watched[LISTENER_COUNT]) {
  for (size_t i = 0; i < LISTENER_COUNT; i++) {
    bool open = i == RESOLVER || connections->credit > 0;
    watched[i] = (struct pollfd){.fd = open ? connections->listeners[i] : -1, .events = POLLIN};
  }
}

static void answer_queries(struct connections *connections) {
  int resolver = connections->listeners[RESOLVER];
  for (int i = 0; i < QUERIES_PER_TURN; i++) {
    uint8_t packet[DNS_PACKET_BYTES];
    struct sockaddr_in from;
    ssize_t got = recvfrom(resolver, packet, sizeof packet, 0, (struct sockaddr *)&from, &(socklen_t){sizeof from});
    if (got < 0)
      return;
    size_t length = dns_answer(&connections->names, packet, (size_t)got);
    if (length > 0)
      sendto(resolver, packet, length, 0, (struct sockaddr *)&from, sizeof from);
  }
}

/** A captured socket's own address is the one that the box dialled. */
static bool find_destination(const struct names *names, int fd, struct report *message,
                             char literal[INET6_ADDRSTRLEN]) {
  union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
  } address = {.v6 = {0}};
  if (getsockname(fd, &address.any, &(socklen_t){sizeof address}) < 0)
    return false;
  if (address.any.sa_family == AF_INET6) {
    message->number = ntohs(address.v6.sin6_port);
    message->text = inet_ntop(AF_INET6, &address.v6.sin6_addr, literal, INET6_ADDRSTRLEN);
    return !IN6_IS_ADDR_LOOPBACK(&address.v6.sin6_addr);
  }
  uint32_t v4 = ntohl(address.v4.sin_addr.s_addr);
  const char *name = dns_name_of(names, v4);
  message->number = ntohs(address.v4.sin_port);
  message->text = name ? name : inet_ntop(AF_INET, &address.v4.sin_addr, literal, INET6_ADDRSTRLEN);
  if (v4 == INADDR_LOOPBACK)
    message->event = "host-port";
  return v4 != INADDR_LOOPBACK || message->number != CAPTURE_PORT;
}

static void hand_over(struct connections *connections, enum listener listener) {
  scoped_fd fd = accept4(connections->listeners[listener], NULL, NULL, SOCK_CLOEXEC);
  if (fd < 0)
    return;
  char via[ASKER_NAME_BYTES];
  char literal[INET6_ADDRSTRLEN];
  struct report message = {.event = events[listener], .via = via};
  if (listener >= CAPTURE_V4 && !find_destination(&connections->names, fd, &message, literal))
    return;
  if (listener == OPEN_URL || listener == SIGNING) {
    name_unix_asker(fd, via);
  } else {
    (void)setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    name_tcp_asker(&connections->askers, fd, via);
  }
  connections->credit--;
  report_with(message, fd);
}

void connections_serve(struct connections *connections, const struct pollfd watched[LISTENER_COUNT]) {
  if (watched[RESOLVER].revents)
    answer_queries(connections);
  for (enum listener listener = PROXY; listener < RESOLVER; listener++) {
    if (watched[listener].revents)
      hand_over(connections, listener);
  }
}
