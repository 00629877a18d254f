#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct channel {
  uint32_t id;
  int fd;
  // Set while a dial is under way: the port, and the family being tried.
  unsigned dialling_port;
  int dialling_family;
  bool sent_end, received_end, delivered_end;
  bool was_reset, is_broken, is_draining;
  size_t credit;
  // Bytes from the host that the descriptor has not taken yet, and those it has that the host has not heard about.
  char *pending;
  size_t pending_bytes, owed_credit;
};

// The host's own dials get room beyond what the guest's programs can use up.
static struct channel channels[MAX_CHANNELS + MAX_CHANNELS / 2];
static size_t channel_count;
static uint32_t next_id = FIRST_GUEST_CHANNEL;

static struct channel *find(uint32_t id) {
  for (size_t i = 0; i < channel_count; i++)
    if (channels[i].id == id && channels[i].fd >= 0)
      return &channels[i];
  return NULL;
}

bool channel_exists(uint32_t id) { return find(id) != NULL; }
bool channels_have_room(size_t count) { return channel_count + count <= COUNT(channels); }
bool channels_are_full(void) { return channel_count >= MAX_CHANNELS; }

// The slot is taken back by `channels_watch`, so that slots and poll entries stay in step until then.
static void release(struct channel *channel) {
  close(channel->fd);
  free(channel->pending);
  channel->pending = NULL;
  channel->fd = -1;
}

void channel_add(uint32_t id, int fd, enum direction direction) {
  int on = 1;
  fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  bool one_way = !(direction & FROM_HOST);
  channels[channel_count++] = (struct channel){
      .id = id,
      .fd = fd,
      .credit = WINDOW,
      .sent_end = !(direction & TO_HOST),
      .received_end = one_way,
      .delivered_end = one_way,
  };
}

void channel_open(int fd, const char *kind, const char *host, const char *port) {
  wire_send_fields(FRAME_OPEN, next_id, kind, host, port, NULL);
  channel_add(next_id, fd, BOTH_WAYS);
  next_id += 2;
}

static int start_dial(int family, unsigned port) {
  struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
  int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd < 0)
    return -1;
  int result = family == AF_INET ? connect(fd, (struct sockaddr *)&four, sizeof four)
                                 : connect(fd, (struct sockaddr *)&six, sizeof six);
  if (result == 0 || errno == EINPROGRESS)
    return fd;
  close(fd);
  return -1;
}

// A server on "localhost" may have taken either loopback address.
static void dial(uint32_t id, unsigned port, int family) {
  bool allowed = channels_have_room(1) && !listeners_own_port(port);
  int fd = allowed ? start_dial(family, port) : -1;
  if (allowed && fd < 0 && family == AF_INET)
    fd = start_dial(family = AF_INET6, port);
  if (fd < 0) {
    wire_send(FRAME_RESET, id, NULL, 0);
    return;
  }
  channel_add(id, fd, BOTH_WAYS);
  channels[channel_count - 1].dialling_port = port;
  channels[channel_count - 1].dialling_family = family;
}

void channel_dial(uint32_t id, unsigned port) { dial(id, port, AF_INET); }

static void finish_dial(struct channel *channel) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(channel->fd, SOL_SOCKET, SO_ERROR, &error, &size);
  if (!error) {
    channel->dialling_port = 0;
    wire_send(FRAME_ACCEPT, channel->id, NULL, 0);
    return;
  }
  release(channel);
  if (channel->dialling_family == AF_INET)
    dial(channel->id, channel->dialling_port, AF_INET6);
  else
    wire_send(FRAME_RESET, channel->id, NULL, 0);
}

static void deliver(struct channel *channel) {
  if (channel->pending_bytes) {
    ssize_t count = channel->is_broken ? -1 : write(channel->fd, channel->pending, channel->pending_bytes);
    if (count < 0 && !channel->is_broken && (errno == EAGAIN || errno == EINTR))
      return;
    channel->is_broken = count < 0;
    size_t taken = count < 0 ? channel->pending_bytes : (size_t)count;
    memmove(channel->pending, channel->pending + taken, channel->pending_bytes -= taken);
    channel->owed_credit += taken;
  }
  if (channel->owed_credit >= WINDOW / 4 && !channel->was_reset) {
    uint8_t word[4] = {(uint8_t)channel->owed_credit, (uint8_t)(channel->owed_credit >> 8),
                       (uint8_t)(channel->owed_credit >> 16)};
    wire_send(FRAME_CREDIT, channel->id, word, sizeof word);
    channel->owed_credit = 0;
  }
  if (!channel->pending_bytes && channel->received_end && !channel->delivered_end) {
    shutdown(channel->fd, SHUT_WR);
    channel->delivered_end = true;
  }
}

static void collect(struct channel *channel) {
  static char buffer[MAX_PAYLOAD];
  ssize_t count = read(channel->fd, buffer, channel->credit < sizeof buffer ? channel->credit : sizeof buffer);
  if (count > 0) {
    channel->credit -= (size_t)count;
    wire_send(FRAME_DATA, channel->id, buffer, (size_t)count);
    return;
  }
  if (count < 0 && (errno == EINTR || (errno == EAGAIN && !channel->is_draining)))
    return;
  if (count < 0 && errno == ECONNRESET)
    channel->is_broken = true;
  else
    wire_send(FRAME_END, channel->id, NULL, 0);
  channel->sent_end = true;
}

static void release_if_done(struct channel *channel) {
  if (channel->was_reset) {
    if (!channel->pending_bytes)
      release(channel);
  } else if (channel->sent_end && (channel->delivered_end || channel->is_broken)) {
    if (channel->is_broken)
      wire_send(FRAME_RESET, channel->id, NULL, 0);
    release(channel);
  }
}

void channel_receive(enum frame_type type, uint32_t id, char *payload, size_t length) {
  struct channel *channel = find(id);
  // It crossed our RESET on the wire.
  if (!channel)
    return;
  const uint8_t *bytes = (const uint8_t *)payload;
  if (type == FRAME_DATA) {
    size_t kept = command_filter_input(id, payload, length);
    channel->owed_credit += length - kept;
    length = kept;
  }
  if (type == FRAME_DATA && length) {
    if (channel->pending_bytes + length > WINDOW)
      fail("channel %u overran its window", id);
    channel->pending = allocate(channel->pending, channel->pending_bytes + length);
    memcpy(channel->pending + channel->pending_bytes, payload, length);
    channel->pending_bytes += length;
  } else if (type == FRAME_CREDIT && length == 4) {
    channel->credit += bytes[0] | (size_t)bytes[1] << 8 | (size_t)bytes[2] << 16;
  } else if (type == FRAME_END) {
    channel->received_end = true;
  } else if (type == FRAME_RESET) {
    channel->was_reset = channel->sent_end = true;
  }
  deliver(channel);
  release_if_done(channel);
}

void channel_drain(uint32_t id) {
  struct channel *channel = find(id);
  if (channel)
    channel->is_draining = true;
}

void channel_abort(uint32_t id) {
  struct channel *channel = find(id);
  if (!channel)
    return;
  wire_send(FRAME_RESET, id, NULL, 0);
  release(channel);
}

bool channel_has_unsent(uint32_t id) {
  const struct channel *channel = find(id);
  struct pollfd readable = {.fd = channel ? channel->fd : -1, .events = POLLIN};
  return channel && poll(&readable, 1, 0) > 0;
}

static bool may_collect(const struct channel *channel) {
  return !channel->sent_end && channel->credit && !channel->dialling_port && !wire_is_congested();
}

bool channels_are_draining(void) {
  for (size_t i = 0; i < channel_count; i++)
    if (channels[i].is_draining && may_collect(&channels[i]))
      return true;
  return false;
}

size_t channels_watch(struct pollfd *fds) {
  size_t kept = 0;
  for (size_t i = 0; i < channel_count; i++) {
    if (channels[i].fd < 0)
      continue;
    const struct channel *channel = &channels[i];
    int events = (may_collect(channel) ? POLLIN : 0) | (channel->pending_bytes || channel->dialling_port ? POLLOUT : 0);
    // A hang-up is reported whatever was asked for, so a descriptor that we cannot serve must not be watched at all.
    fds[kept] = (struct pollfd){.fd = events ? channel->fd : -1, .events = (short)events};
    channels[kept++] = *channel;
  }
  return channel_count = kept;
}

void channels_serve(const struct pollfd *fds, size_t count) {
  // Start somewhere new each time: congestion would otherwise starve the channels at the end.
  static size_t turn;
  turn++;
  for (size_t n = 0; n < count; n++) {
    size_t i = (n + turn) % count;
    struct channel *channel = &channels[i];
    if (channel->fd < 0 || !(fds[i].revents || channel->is_draining))
      continue;
    if (channel->dialling_port) {
      finish_dial(channel);
      continue;
    }
    if (may_collect(channel))
      collect(channel);
    deliver(channel);
    release_if_done(channel);
  }
}
