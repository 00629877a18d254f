// Makes every IPv4 address local, then steers all TCP that is not for 127.0.0.0/8 to one listener. Linux does that with
// a socket-lookup program, which needs no kernel module; gVisor has no BPF, and does it with a REDIRECT rule.
#include "box/dns.h"
#include "guest.h"

#include <net/if.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/bpf.h>
#include <linux/netfilter/nf_nat.h>
#include <linux/netfilter_ipv4.h>
#include <linux/netfilter_ipv4/ip_tables.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

static bool is_redirected;

void loopback_up(void) {
  struct ifreq request = {.ifr_name = "lo"};
  int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (ioctl(fd, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP)) {
    request.ifr_flags |= IFF_UP;
    ioctl(fd, SIOCSIFFLAGS, &request);
  }
  close(fd);
}

static bool ask_kernel(struct nlmsghdr *request, unsigned type, size_t length) {
  struct {
    struct nlmsghdr header;
    struct nlmsgerr result;
  } reply = {0};
  *request = (struct nlmsghdr){length, type, NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE, 1, 0};
  int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
  if (fd < 0)
    return false;
  bool done = send(fd, request, length, 0) > 0 && recv(fd, &reply, sizeof reply, 0) > 0 && reply.result.error == 0;
  close(fd);
  return done;
}

struct attribute {
  struct rtattr header;
  uint32_t value;
};

static bool add_address(uint32_t address, unsigned char prefix) {
  struct {
    struct nlmsghdr header;
    struct ifaddrmsg message;
    struct attribute local;
  } request = {.message = {.ifa_family = AF_INET, .ifa_prefixlen = prefix, .ifa_index = 1},
               .local = {{sizeof request.local, IFA_LOCAL}, htonl(address)}};
  return ask_kernel(&request.header, RTM_NEWADDR, sizeof request);
}

// A container engine's bridges still get their own addresses. Until there is a routing rule, Linux keeps this table and
// the main one as one, and takes the longest match.
static bool route_everything_here(void) {
  struct {
    struct nlmsghdr header;
    struct rtmsg message;
    struct attribute device;
  } request = {.message = {.rtm_family = AF_INET,
                           .rtm_table = RT_TABLE_LOCAL,
                           .rtm_protocol = RTPROT_BOOT,
                           .rtm_scope = RT_SCOPE_HOST,
                           .rtm_type = RTN_LOCAL},
               .device = {{sizeof request.device, RTA_OIF}, 1}};
  return ask_kernel(&request.header, RTM_NEWROUTE, sizeof request);
}

static int bpf(enum bpf_cmd command, union bpf_attr *attributes) {
  int result = (int)syscall(SYS_bpf, command, attributes, sizeof *attributes);
  memset(attributes, 0, sizeof *attributes);
  return result;
}

#define MOVE(to, from)                                                                                                 \
  { BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0 }
#define WITH(operation, to, value)                                                                                     \
  { BPF_ALU64 | (operation) | BPF_K, to, 0, 0, value }
#define LOAD(to, field)                                                                                                \
  { BPF_LDX | BPF_MEM | BPF_W, to, 6, offsetof(struct bpf_sk_lookup, field), 0 }
#define CALL(function)                                                                                                 \
  { BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##function }
#define PASS                                                                                                           \
  WITH(BPF_MOV, 0, SK_PASS), { BPF_JMP | BPF_EXIT, 0, 0, 0, 0 }
#define PASS_UNLESS(test, what, value) {BPF_JMP | (test) | BPF_K, what, 0, 2, value}, PASS

static int load_lookup_program(int sockets, union bpf_attr *attributes) {
  const struct bpf_insn program[] = {
      MOVE(6, 1),
      LOAD(2, family),
      PASS_UNLESS(BPF_JEQ, 2, AF_INET),
      LOAD(2, protocol),
      PASS_UNLESS(BPF_JEQ, 2, IPPROTO_TCP),
      LOAD(2, local_ip4),
      WITH(BPF_AND, 2, (int)htonl(0xff000000)),
      PASS_UNLESS(BPF_JNE, 2, (int)htonl(0x7f000000)),
      // With a container engine, 172.17.N.1 is this machine on a bridge, and where containers find published ports.
      LOAD(2, local_ip4),
      WITH(BPF_AND, 2, engine_is_offered() ? (int)htonl(0xffff00ff) : 0),
      PASS_UNLESS(BPF_JNE, 2, (int)htonl(0xac110001)),
      // The listener is entry 0 of the map.
      {BPF_ST | BPF_MEM | BPF_W, 10, 0, -4, 0},
      MOVE(2, 10),
      WITH(BPF_ADD, 2, -4),
      {BPF_LD | BPF_DW | BPF_IMM, 1, BPF_PSEUDO_MAP_FD, 0, sockets},
      {0},
      CALL(map_lookup_elem),
      PASS_UNLESS(BPF_JNE, 0, 0),
      MOVE(7, 0),
      MOVE(1, 6),
      MOVE(2, 7),
      WITH(BPF_MOV, 3, 0),
      CALL(sk_assign),
      MOVE(1, 7),
      CALL(sk_release),
      PASS,
  };
  attributes->prog_type = BPF_PROG_TYPE_SK_LOOKUP;
  attributes->expected_attach_type = BPF_SK_LOOKUP;
  attributes->insns = (uintptr_t)program;
  attributes->insn_cnt = COUNT(program);
  attributes->license = (uintptr_t) "";
  return bpf(BPF_PROG_LOAD, attributes);
}

// The descriptors stay open: closing them would detach the program.
static bool steer_by_lookup(int listener) {
  union bpf_attr attributes;
  memset(&attributes, 0, sizeof attributes);
  attributes.map_type = BPF_MAP_TYPE_SOCKMAP;
  attributes.key_size = attributes.value_size = sizeof(uint32_t);
  attributes.max_entries = 1;
  int sockets = bpf(BPF_MAP_CREATE, &attributes);
  if (sockets < 0)
    return false;
  uint32_t key = 0;
  attributes.map_fd = sockets;
  attributes.key = (uintptr_t)&key;
  attributes.value = (uintptr_t)&listener;
  int program = bpf(BPF_MAP_UPDATE_ELEM, &attributes) < 0 ? -1 : load_lookup_program(sockets, &attributes);
  if (program < 0)
    return false;
  attributes.link_create.prog_fd = program;
  attributes.link_create.target_fd = ioctl(listener, SIOCGSKNS);
  attributes.link_create.attach_type = BPF_SK_LOOKUP;
  return bpf(BPF_LINK_CREATE, &attributes) >= 0;
}

static void *add_rule(struct ipt_replace *table, struct ipt_ip match, const char *target, size_t data_size) {
  struct ipt_entry *entry = (struct ipt_entry *)((char *)table + sizeof *table + table->size);
  struct xt_entry_target *action = (struct xt_entry_target *)(entry + 1);
  entry->ip = match;
  entry->target_offset = sizeof *entry;
  action->u.target_size = XT_ALIGN(sizeof *action + data_size);
  memcpy(action->u.user.name, target, strlen(target));
  entry->next_offset = sizeof *entry + action->u.target_size;
  table->size += entry->next_offset;
  table->num_entries++;
  return action + 1;
}

static bool steer_by_redirect(unsigned port) {
  static const unsigned hooks[] = {NF_INET_PRE_ROUTING, NF_INET_LOCAL_IN, NF_INET_LOCAL_OUT, NF_INET_POST_ROUTING};
  static _Alignas(struct ipt_replace) char memory[2048];
  struct ipt_replace *table = (struct ipt_replace *)memory;
  strcpy(table->name, "nat");
  for (size_t i = 0; i < COUNT(hooks); i++) {
    table->valid_hooks |= 1U << hooks[i];
    table->hook_entry[hooks[i]] = table->size;
    if (hooks[i] == NF_INET_LOCAL_OUT) {
      struct ipt_ip outside = {
          .dst = {htonl(0x7f000000)}, .dmsk = {htonl(0xff000000)}, .proto = IPPROTO_TCP, .invflags = IPT_INV_DSTIP};
      struct nf_nat_ipv4_multi_range_compat *to = add_rule(table, outside, "REDIRECT", sizeof *to);
      to->rangesize = 1;
      to->range[0].flags = NF_NAT_RANGE_PROTO_SPECIFIED;
      to->range[0].min.all = to->range[0].max.all = htons(port);
    }
    table->underflow[hooks[i]] = table->size;
    *(int *)add_rule(table, (struct ipt_ip){0}, XT_STANDARD_TARGET, sizeof(int)) = -NF_ACCEPT - 1;
  }
  memcpy(add_rule(table, (struct ipt_ip){0}, XT_ERROR_TARGET, XT_FUNCTION_MAXNAMELEN), XT_ERROR_TARGET,
         sizeof XT_ERROR_TARGET);
  int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW);
  if (fd < 0)
    return false;
  is_redirected = setsockopt(fd, SOL_IP, IPT_SO_SET_REPLACE, table, sizeof *table + table->size) == 0;
  close(fd);
  return is_redirected;
}

bool capture_into(int listener, unsigned port) {
  // With only 127.0.0.1, the C library concludes that there is no network and looks up no names.
  if (steer_by_lookup(listener))
    return add_address(OWN_ADDRESS, 32) && route_everything_here();
  return steer_by_redirect(port) && add_address(OWN_ADDRESS, 15);
}

bool capture_destination(int fd, uint32_t *address, unsigned *port) {
  struct sockaddr_in to = {0};
  socklen_t size = sizeof to;
  if ((is_redirected ? getsockopt(fd, SOL_IP, SO_ORIGINAL_DST, &to, &size)
                     : getsockname(fd, (struct sockaddr *)&to, &size)) < 0)
    return false;
  *address = ntohl(to.sin_addr.s_addr);
  *port = ntohs(to.sin_port);
  return *address >> 24 != IN_LOOPBACKNET;
}
