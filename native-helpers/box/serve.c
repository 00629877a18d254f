// The helper's loop: frames from the broker, notes from init, and the box's connections and terminals.
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "box/devices.h"
#include "box/freezer.h"
#include "box/helper.h"
#include "box/loopback.h"
#include "box/report.h"
#include "box/servers.h"
#include "box/steps.h"
#include "common/descriptors.h"

static _Noreturn void finish(struct helper *helper) {
  // With outer namespaces, exiting kills everything. Without, init exits when its channel ends, and bwrap after it.
  if (helper->root < 0) {
    freezer_stop(&helper->freezer);
    close(helper->channel);
    waitpid(helper->bwrap, NULL, 0);
  }
  _exit(0);
}

static void report_dialled(long request, int fd) {
  report_with((struct report){.event = "dialled", .number = request}, fd);
}

static void tell_init(struct helper *helper, struct frame *frame) {
  // If init has died, reading the channel will say so.
  (void)frame_write(helper->channel, frame);
}

static void on_steps(struct helper *helper, struct frame *frame) { steps_apply(frame, helper->root); }

static void on_run(struct helper *helper, struct frame *frame) {
  long command = frame_number(frame, LAST_COMMAND);
  if (helper->exited)
    return;
  struct terminal *terminal = &helper->terminals[command];
  if (command != MAIN_COMMAND)
    terminal_offer(terminal, command);
  tell_init(helper, frame);
  (void)send_with_fds(helper->channel, "", 1, (int[]){terminal->input, terminal->output, terminal->errors}, 3);
}

static void on_resize(struct helper *helper, struct frame *frame) {
  const struct terminal *terminal = &helper->terminals[frame_number(frame, LAST_COMMAND)];
  long columns = frame_number(frame, UINT16_MAX);
  terminal_resize(terminal, (uint16_t)columns, (uint16_t)frame_number(frame, UINT16_MAX));
}

static void on_dial(struct helper *helper, struct frame *frame) {
  if (helper->root < 0) {
    tell_init(helper, frame);
    return;
  }
  long request = frame_number(frame, INT32_MAX);
  scoped_fd fd = dial_loopback((uint16_t)frame_number(frame, UINT16_MAX));
  report_dialled(request, fd);
}

static void on_credit(struct helper *helper, struct frame *frame) {
  helper->connections.credit += frame_number(frame, UINT16_MAX);
}

static void on_host_ports(struct helper *helper, struct frame *frame) {
  uint16_t ports[MAX_HOST_PORTS];
  size_t count = 0;
  while (count < COUNT(ports) && frame_has_more(frame))
    ports[count++] = (uint16_t)frame_number(frame, UINT16_MAX);
  if (!network_set_host_ports(&helper->network, ports, count))
    fail("nftables");
}

static void on_freeze(struct helper *helper, struct frame *frame) {
  long request = frame_number(frame, INT32_MAX);
  bool done = true;
  if (!frame_number(frame, 1))
    freezer_stop(&helper->freezer);
  else if (helper->freezer <= 0)
    done = (helper->freezer = freezer_start(helper->connections.askers.init)) > 0;
  report((struct report){.event = done ? "done" : "refused", .number = request});
}

static void on_ports(struct helper *helper, struct frame *frame) {
  long request = frame_number(frame, INT32_MAX);
  char ports[1024];
  bool listed = list_servers(helper->connections.askers.diagnostics, ports, sizeof ports);
  report((struct report){.event = listed ? "done" : "refused", .number = request, .text = ports});
}

static void on_release(struct helper *helper, struct frame *frame) {
  (void)frame;
  helper->released = true;
}

static const struct {
  const char *verb;
  void (*handle)(struct helper *, struct frame *);
} requests[] = {
    {"steps", on_steps},   {"confine", tell_init},        {"run", on_run},
    {"signal", tell_init}, {"resize", on_resize},         {"dial", on_dial},
    {"credit", on_credit}, {"freeze", on_freeze},         {"release", on_release},
    {"ports", on_ports},   {"host-ports", on_host_ports},
};

static void hear_broker(struct helper *helper) {
  struct frame frame;
  if (!frame_read(helper->control, &frame))
    finish(helper);
  const char *verb = frame_text(&frame);
  size_t i = 0;
  while (i < COUNT(requests) && strcmp(verb, requests[i].verb) != 0)
    i++;
  if (i < COUNT(requests))
    requests[i].handle(helper, &frame);
  errno = EPROTO;
  if (i == COUNT(requests) || frame.broken)
    fail("request");
  frame_free(&frame);
}

static _Noreturn void report_collapse(struct helper *helper) {
  freezer_stop(&helper->freezer);
  waitpid(helper->bwrap, NULL, 0);
  char said[1024] = "";
  struct pollfd complaints = {.fd = helper->complaints, .events = POLLIN};
  if (poll(&complaints, 1, 0) > 0 && read(helper->complaints, said, sizeof said - 1) < 0)
    said[0] = '\0';
  report((struct report){.event = "collapsed", .text = said});
  _exit(1);
}

static void report_on_command(const char *event, const struct note *note) {
  char values[32];
  (void)snprintf(values, sizeof values, "%d %d", note->value, note->extra);
  report((struct report){.event = event, .number = note->command, .text = values});
}

static void on_exited(struct helper *helper, const struct note *note) {
  if (note->command == MAIN_COMMAND) {
    helper->exited = true;
    for (size_t i = 0; i < COUNT(helper->terminals); i++)
      terminal_make_room(&helper->terminals[i]);
  }
  report_on_command("exited", note);
}

static void hear_init(struct helper *helper) {
  struct note note;
  int fds[MAX_PASSED_FDS];
  if (receive_with_fds(helper->channel, &note, sizeof note, fds) != sizeof note || note.command < 0 ||
      note.command > LAST_COMMAND)
    report_collapse(helper);
  switch (note.kind) {
  case NOTE_READY:
    connections_adopt(&helper->connections, take_fd(&fds[0]), take_fd(&fds[1]), take_fd(&fds[2]));
    if (helper->root >= 0 && !devices_populate(helper->root))
      fail("/dev");
    report((struct report){.event = "ready"});
    break;
  case NOTE_STARTED:
    terminal_attach(&helper->terminals[note.command], take_fd(&fds[0]));
    report_on_command("started", &note);
    break;
  case NOTE_NO_FOLDER:
  case NOTE_NOT_STARTED:
    errno = note.value;
    if (note.command == MAIN_COMMAND)
      fail(note.kind == NOTE_NO_FOLDER ? "cwd" : "fork");
    terminal_attach(&helper->terminals[note.command], -1);
    report_on_command("not-started", &note);
    break;
  case NOTE_EXITED:
    on_exited(helper, &note);
    break;
  case NOTE_DIALLED:
    report_dialled(note.value, fds[0]);
    break;
  }
  for (size_t i = 0; i < COUNT(fds); i++)
    close_scoped(&fds[i]);
}

/** Lists the terminals that still have something to relay, and returns how many there are. */
static size_t list_relaying(struct helper *helper, struct terminal **relaying) {
  size_t count = 0;
  for (size_t i = 0; i < COUNT(helper->terminals); i++) {
    if (helper->terminals[i].master >= 0)
      relaying[count++] = &helper->terminals[i];
  }
  return count;
}

void helper_serve(struct helper *helper) {
  enum { CONTROL, CHANNEL, GATE, CONNECTIONS, TERMINALS = CONNECTIONS + LISTENER_COUNT };
  struct pollfd watched[TERMINALS + TERMINAL_WATCHES * COUNT(helper->terminals)];
  struct terminal *relaying[COUNT(helper->terminals)];
  for (size_t count; (count = list_relaying(helper, relaying)) > 0 || !helper->released;) {
    watched[CONTROL] = (struct pollfd){.fd = helper->control, .events = POLLIN};
    watched[CHANNEL] = (struct pollfd){.fd = helper->exited ? -1 : helper->channel, .events = POLLIN};
    watched[GATE] = (struct pollfd){.fd = helper->gate, .events = POLLIN};
    for (size_t i = 0; i < count; i++)
      terminal_watch(relaying[i], watched + TERMINALS + i * TERMINAL_WATCHES);
    connections_watch(&helper->connections, watched + CONNECTIONS);
    if (TEMP_FAILURE_RETRY(poll(watched, TERMINALS + count * TERMINAL_WATCHES, -1)) < 0)
      fail("poll");

    for (size_t i = 0; i < count; i++)
      terminal_pump(relaying[i], watched + TERMINALS + i * TERMINAL_WATCHES);
    if (watched[CHANNEL].revents)
      hear_init(helper);
    if (watched[CONTROL].revents)
      hear_broker(helper);
    if (watched[GATE].revents) {
      close(take_fd(&helper->gate));
      report((struct report){.event = "gate-died"});
    }
    connections_serve(&helper->connections, watched + CONNECTIONS);
  }
  finish(helper);
}
