// Synthetic DNS. Each name gets an address from 198.18.0.0/15 and nothing is looked up, so a query carries nothing out.
#pragma once

#include <stddef.h>
#include <stdint.h>

/** The most recent names are remembered. An older one gets a new address when it is next asked for. */
#define MAX_NAMES 4096
#define DNS_PACKET_BYTES 512
/** 198.18.0.1: the box's own address, from which its outgoing connections come. */
#define OWN_ADDRESS 0xc6120001U

struct names {
  char *recent[MAX_NAMES];
  uint64_t issued;
};

/** Turns the query in `packet` into its reply. Returns the reply's length, or 0 where there is none to send. */
size_t dns_answer(struct names *names, uint8_t packet[DNS_PACKET_BYTES], size_t length);

/** The same, except that a name with no dot does not exist. It means another container, which has not started yet. */
size_t dns_answer_container(struct names *names, uint8_t packet[DNS_PACKET_BYTES], size_t length);

/** The name behind an address in host order, or NULL. */
const char *dns_name_of(const struct names *names, uint32_t address);
