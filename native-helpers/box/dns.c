#include "box/dns.h"

#include <ctype.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ADDRESS (OWN_ADDRESS + 1)
#define ADDRESS_COUNT 131000U
#define HEADER_BYTES 12
#define MAX_NAME 253

enum { NO_ERROR = 0, FORMAT_ERROR = 1, SERVER_FAILURE = 2, NO_SUCH_NAME = 3 };

static uint32_t address_at(uint64_t serial) { return FIRST_ADDRESS + (uint32_t)(serial % ADDRESS_COUNT); }

/** 0 when out of memory. */
static uint32_t address_of(struct names *names, const char *name) {
  size_t length = strlen(name);
  if (strcmp(name, "localhost") == 0 || (length > 10 && strcmp(name + length - 10, ".localhost") == 0)) {
    return INADDR_LOOPBACK;
  }
  for (uint64_t age = 1; age <= names->issued && age <= MAX_NAMES; age++) {
    uint64_t serial = names->issued - age;
    if (strcmp(names->recent[serial % MAX_NAMES], name) == 0)
      return address_at(serial);
  }
  char *copy = strdup(name);
  if (!copy)
    return 0;
  free(names->recent[names->issued % MAX_NAMES]);
  names->recent[names->issued % MAX_NAMES] = copy;
  return address_at(names->issued++);
}

const char *dns_name_of(const struct names *names, uint32_t address) {
  if (address - FIRST_ADDRESS >= ADDRESS_COUNT || names->issued == 0)
    return NULL;
  uint64_t newest = names->issued - 1;
  uint64_t age = (address_at(newest) + ADDRESS_COUNT - address) % ADDRESS_COUNT;
  return age < MAX_NAMES && age <= newest ? names->recent[(newest - age) % MAX_NAMES] : NULL;
}

/** Returns the offset after the name, or 0 if it is malformed. `name` is left empty unless it can be a host's. */
static size_t read_name(const uint8_t *packet, size_t length, char name[MAX_NAME + 1]) {
  size_t at = HEADER_BYTES;
  size_t used = 0;
  bool plain = true;
  while (at < length && packet[at] != 0) {
    size_t label = packet[at++];
    // A length over 63 is a compression pointer, which the first name of a packet has no use for.
    if (label > 63 || at + label > length || used + (used > 0) + label > MAX_NAME)
      return 0;
    if (used > 0)
      name[used++] = '.';
    for (; label > 0; label--, at++) {
      plain = plain && (isalnum(packet[at]) || packet[at] == '-' || packet[at] == '_');
      name[used++] = (char)tolower(packet[at]);
    }
  }
  name[plain ? used : 0] = '\0';
  return at < length ? at + 1 : 0;
}

static size_t reply(uint8_t *packet, size_t length, uint8_t code, uint8_t answers) {
  packet[2] = 0x84 | (packet[2] & 0x01);
  packet[3] = 0x80 | code;
  memset(packet + 4, 0, HEADER_BYTES - 4);
  packet[5] = length > HEADER_BYTES;
  packet[7] = answers;
  return length;
}

static size_t answer(struct names *names, uint8_t *packet, size_t length, bool needs_dot) {
  if (length < HEADER_BYTES || length > DNS_PACKET_BYTES || packet[2] & 0x80)
    return 0;
  char name[MAX_NAME + 1];
  bool one_question = (packet[2] & 0x78) == 0 && packet[4] == 0 && packet[5] == 1;
  size_t end = one_question ? read_name(packet, length, name) : 0;
  if (end == 0 || end + 4 > length)
    return reply(packet, HEADER_BYTES, FORMAT_ERROR, 0);
  bool wants_address = memcmp(packet + end, "\0\1\0\1", 4) == 0;
  end += 4;
  if (!*name || (needs_dot && !strchr(name, '.')))
    return reply(packet, end, NO_SUCH_NAME, 0);
  if (!wants_address)
    return reply(packet, end, NO_ERROR, 0);

  uint32_t address = htonl(address_of(names, name));
  if (address == 0)
    return reply(packet, end, SERVER_FAILURE, 0);
  // The question's name, type A, class IN, 60 seconds, 4 bytes. The longest question leaves room for it.
  static const uint8_t record[] = {0xc0, HEADER_BYTES, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4};
  memcpy(packet + end, record, sizeof record);
  memcpy(packet + end + sizeof record, &address, sizeof address);
  return reply(packet, end + sizeof record + sizeof address, NO_ERROR, 1);
}

size_t dns_answer(struct names *names, uint8_t packet[DNS_PACKET_BYTES], size_t length) {
  return answer(names, packet, length, false);
}

size_t dns_answer_container(struct names *names, uint8_t packet[DNS_PACKET_BYTES], size_t length) {
  return answer(names, packet, length, true);
}
