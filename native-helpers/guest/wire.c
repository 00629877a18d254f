#include "guest.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct {
  int input, output;
  bool is_text;
  char *queued;
  size_t queued_bytes, queue_capacity;
  char received[HEADER_BYTES + MAX_HOST_PAYLOAD];
  size_t received_bytes;
} wire;

void *allocate(void *old, size_t size) {
  void *memory = realloc(old, size);
  if (!memory) {
    fputs("vitrine-guest: out of memory\n", stderr);
    leave(1);
  }
  return memory;
}

static void set_blocking(int fd, bool blocking) {
  int flags = fcntl(fd, F_GETFL);
  fcntl(fd, F_SETFL, blocking ? flags & ~O_NONBLOCK : flags | O_NONBLOCK);
}

void wire_open(int input, int output) {
  wire.input = input;
  wire.output = output;
  // Blocking: a virtio port reads as closed until the host's side has been announced, and a write waits for that.
  wire_send_fields(FRAME_HELLO, 0, PROTOCOL_VERSION, NULL);
  set_blocking(output, true);
  wire_flush();
  set_blocking(input, false);
  set_blocking(output, false);
}

void wire_header(uint8_t *header, unsigned type, uint32_t channel, size_t length) {
  uint32_t words[] = {(uint32_t)length << 8 | type, channel};
  for (unsigned i = 0; i < HEADER_BYTES; i++)
    header[i] = (uint8_t)(words[i / 4] >> (i % 4 * 8));
}

void wire_keep_to_seven_bits(void) { wire.is_text = true; }

// As text, 0x7f goes before a byte that has lost its top bit, and 0x7e before a byte that is one of those two marks.
static void enqueue(const uint8_t *bytes, size_t length) {
  size_t needed = wire.queued_bytes + (wire.is_text ? 2 * length : length);
  if (needed > wire.queue_capacity)
    wire.queued = allocate(wire.queued, wire.queue_capacity = needed * 2);
  if (!wire.is_text && length) {
    memcpy(wire.queued + wire.queued_bytes, bytes, length);
    wire.queued_bytes = needed;
  }
  for (size_t i = 0; wire.is_text && i < length; i++) {
    if (bytes[i] >= 0x7e)
      wire.queued[wire.queued_bytes++] = bytes[i] > 0x7f ? 0x7f : 0x7e;
    wire.queued[wire.queued_bytes++] = (char)(bytes[i] & 0x7f);
  }
}

void wire_send(enum frame_type type, uint32_t channel, const void *payload, size_t length) {
  uint8_t header[HEADER_BYTES];
  wire_header(header, type, channel, length);
  enqueue(header, sizeof header);
  enqueue(payload, length);
}

void wire_send_fields(enum frame_type type, uint32_t channel, ...) {
  static char payload[MAX_PAYLOAD];
  size_t length = 0;
  va_list fields;
  va_start(fields, channel);
  for (const char *field; (field = va_arg(fields, const char *));) {
    size_t size = strlen(field) + 1;
    if (length + size > sizeof payload)
      break;
    memcpy(payload + length, field, size);
    length += size;
  }
  va_end(fields);
  wire_send(type, channel, payload, length);
}

bool wire_is_congested(void) { return wire.queued_bytes > WINDOW; }

void wire_flush(void) {
  size_t sent = 0;
  while (sent < wire.queued_bytes) {
    ssize_t count = write(wire.output, wire.queued + sent, wire.queued_bytes - sent);
    if (count < 0 && errno != EAGAIN && errno != EINTR)
      leave(1);
    if (count <= 0)
      break;
    sent += (size_t)count;
  }
  if (sent)
    memmove(wire.queued, wire.queued + sent, wire.queued_bytes -= sent);
}

void wire_watch(struct pollfd fds[2]) {
  fds[0] = (struct pollfd){.fd = wire.input, .events = POLLIN};
  fds[1] = (struct pollfd){.fd = wire.queued_bytes ? wire.output : -1, .events = POLLOUT};
}

static uint32_t word_at(const char *bytes) {
  const uint8_t *b = (const uint8_t *)bytes;
  return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

void wire_receive(frame_handler *handle) {
  ssize_t count = read(wire.input, wire.received + wire.received_bytes, sizeof wire.received - wire.received_bytes);
  if (count < 0 && (errno == EAGAIN || errno == EINTR))
    return;
  if (count <= 0)
    leave(0);
  wire.received_bytes += (size_t)count;
  remote_renew_lease();
  size_t used = 0;
  while (wire.received_bytes - used >= HEADER_BYTES) {
    char *frame = wire.received + used;
    size_t length = word_at(frame) >> 8;
    errno = 0;
    if (length > MAX_HOST_PAYLOAD)
      fail("a frame of %zu bytes is too long", length);
    if (wire.received_bytes - used < HEADER_BYTES + length)
      break;
    handle((uint8_t)frame[0], word_at(frame + 4), frame + HEADER_BYTES, length);
    used += HEADER_BYTES + length;
  }
  memmove(wire.received, wire.received + used, wire.received_bytes -= used);
}

void fail(const char *format, ...) {
  int error = errno;
  char what[1024];
  char message[1200];
  va_list values;
  va_start(values, format);
  vsnprintf(what, sizeof what, format, values); // NOLINT(clang-analyzer-valist.Uninitialized)
  va_end(values);
  snprintf(message, sizeof message, "%s%s%s", what, error ? ": " : "", error ? strerror(error) : "");
  if (!wire.queued) {
    fprintf(stderr, "vitrine-guest: %s\n", message);
    leave(1);
  }
  wire_send_fields(FRAME_FAILED, 0, message, NULL);
  set_blocking(wire.output, true);
  wire_flush();
  // A machine that resets at once could take the message with it.
  set_blocking(wire.input, true);
  while (read(wire.input, wire.received, sizeof wire.received) > 0)
    continue;
  leave(1);
}
