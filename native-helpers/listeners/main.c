// For each byte that it reads, prints one line: the TCP ports that 127.0.0.1 reaches on this machine.
//
// /proc/net/tcp has the same facts, but reading it walks the kernel's whole table of connections, which takes longer
// than starting a box. Netlink can be asked for the listeners alone.
#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>

static bool takes_loopback(const struct inet_diag_msg *listener) {
  const __be32 *address = listener->id.idiag_src;
  if (listener->idiag_family == AF_INET)
    return address[0] == INADDR_ANY || address[0] == htonl(INADDR_LOOPBACK);
  bool is_any = address[2] == 0 && address[3] == 0;
  bool is_mapped = address[2] == htonl(0xffff) && address[3] == htonl(INADDR_LOOPBACK);
  return address[0] == 0 && address[1] == 0 && (is_any || is_mapped);
}

static void print_listeners(int diagnostics, __u8 family) {
  struct {
    struct nlmsghdr header;
    struct inet_diag_req_v2 body;
  } request = {
      {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
      {.sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN},
  };
  if (send(diagnostics, &request, sizeof request, 0) < 0)
    return;
  alignas(struct nlmsghdr) char buffer[32768];
  for (ssize_t left; (left = recv(diagnostics, buffer, sizeof buffer, 0)) > 0;) {
    for (struct nlmsghdr *reply = (struct nlmsghdr *)buffer; NLMSG_OK(reply, left); reply = NLMSG_NEXT(reply, left)) {
      if (reply->nlmsg_type != SOCK_DIAG_BY_FAMILY)
        return;
      const struct inet_diag_msg *listener = NLMSG_DATA(reply);
      if (takes_loopback(listener))
        printf("%d ", ntohs(listener->id.idiag_sport));
    }
  }
}

int main(void) {
  int diagnostics = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
  while (diagnostics >= 0 && getchar() != EOF) {
    print_listeners(diagnostics, AF_INET);
    print_listeners(diagnostics, AF_INET6);
    if (putchar('\n') == EOF || fflush(stdout) != 0)
      return 1;
  }
  return diagnostics < 0;
}
