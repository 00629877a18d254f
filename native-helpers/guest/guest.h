// The guest helper runs inside the boundary, so nothing here protects the host: the host checks every frame.
// The protocol is described in docs/internals/guest-protocol.md, and its other half is
// electron/backends/guest/frames.ts.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PROTOCOL_VERSION "1"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum {
  HEADER_BYTES = 8,
  MAX_PAYLOAD = 64 * 1024,
  // One argument or variable may be as long as Linux allows.
  MAX_HOST_PAYLOAD = 512 * 1024,
  // What may be sent on a channel before the other side returns credit.
  WINDOW = 128 * 1024,
  MAX_CHANNELS = 1024,
  MAX_LISTENERS = 8,
  // More than the broker lets a box have.
  MAX_COMMANDS = 64,
};

enum frame_type {
  FRAME_HELLO = 1,
  FRAME_STEP,
  FRAME_STARTED,
  FRAME_FAILED,
  FRAME_OPEN,
  FRAME_ACCEPT,
  FRAME_DATA,
  FRAME_CREDIT,
  FRAME_END,
  FRAME_RESET,
  FRAME_ORDER,
  FRAME_ANSWER,
  FRAME_EXIT,
  FRAME_COMMAND,
  FRAME_ROOT,
};

enum { CHANNEL_INPUT = 1, CHANNEL_OUTPUT, CHANNEL_ERRORS, CHANNEL_CHANGES, FIRST_GUEST_CHANNEL };

// wire.c: frames over one byte stream.
typedef void frame_handler(enum frame_type type, uint32_t channel, char *payload, size_t length);
void wire_open(int input, int output);
// For a transport that carries only text. Call it first.
void wire_keep_to_seven_bits(void);
void wire_header(uint8_t *header, unsigned type, uint32_t channel, size_t length);
void wire_send(enum frame_type type, uint32_t channel, const void *payload, size_t length);
// Each field is ended by a NUL. The list ends with NULL.
void wire_send_fields(enum frame_type type, uint32_t channel, ...) __attribute__((sentinel));
bool wire_is_congested(void);
void wire_flush(void);
void wire_watch(struct pollfd fds[2]);
void wire_receive(frame_handler *handle);
// Tells the host what failed, with errno's text, and ends the guest.
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *allocate(void *old, size_t size);

// channels.c: descriptors carried over the wire, each with its own flow control.
enum direction { TO_HOST = 1, FROM_HOST = 2, BOTH_WAYS = 3 };
void channel_add(uint32_t id, int fd, enum direction direction);
void channel_open(int fd, const char *kind, const char *host, const char *port);
void channel_dial(uint32_t id, unsigned port);
void channel_receive(enum frame_type type, uint32_t id, char *payload, size_t length);
bool channel_exists(uint32_t id);
// No writer is left: the channel ends when it has nothing more to read.
void channel_drain(uint32_t id);
// Closes it now, with whatever it has not delivered.
void channel_abort(uint32_t id);
bool channel_has_unsent(uint32_t id);
bool channels_have_room(size_t count);
bool channels_are_full(void);
size_t channels_watch(struct pollfd *fds);
void channels_serve(const struct pollfd *fds, size_t count);
bool channels_are_draining(void);

// steps.c: the host's list of set-up operations.
void step_run(char **fields, size_t count);
bool write_text(const char *path, const char *text);
unsigned long number(const char *text);

// command.c: the box's commands and everything they start. A command is known by the number of its input channel.
void command_add_argument(char **fields);
void command_add_variable(char **fields);
void command_set_user(char **fields);
void command_set_cgroup(char **fields);
void command_watch_memory(char **fields);
void command_set_filter(char **fields);
void command_limit_processes(char **fields);
void command_add_terminal(char **fields);
void command_start(char **fields);
void command_start_further(char **fields);
void command_resize(char **fields);
void command_signal(char **fields);
// Returns how many of the bytes are left for the command's terminal. See keys_filter.
size_t command_filter_input(uint32_t channel, char *bytes, size_t length);
// Tells the host of each further command that has ended.
void commands_report(void);
void command_signal_all(int signal);
// Reaps. True once the main command and every other process have gone.
bool command_has_ended(int *code);
// The limit that the box has run into, or NULL.
const char *command_limit_hit(void);

// keys.c: the terminal's signals, for a kernel that does not send them.
void keys_enable(char **fields);
// Makes the pipe that carries one terminal's signals, if they need carrying. Its ends stay -1 otherwise.
bool keys_open(int requests[2]);
void keys_join_session(int requests);
bool keys_signal_foreground(int requests, int number);
// Takes the keys that stand for signals out of typed bytes, and returns how many are left.
size_t keys_filter(int requests, int terminal, char *bytes, size_t length);

// changes.c: file changes, as records on CHANNEL_CHANGES.
void changes_track(char **fields);
void changes_untrack(char **fields);
void changes_take_baseline(void);
void changes_start(void);
void changes_catch_up(void);
void changes_finish(void);

// listeners.c: the ways out that the guest's programs see.
void listeners_add(char **fields);
void listeners_capture(char **fields);
bool listeners_are_capturing(void);
bool listeners_own_port(unsigned port);
size_t listeners_watch(struct pollfd *fds);
void listeners_serve(const struct pollfd *fds, size_t count);
int connect_to_path(const char *path);

// lasting.c: a root that outlasts the box.
void lasting_begin(char **fields);
void lasting_flush(void);
void lasting_finish(void);

// engine.c: a container engine, started for its first client.
void engine_offer(char **fields);
bool engine_is_offered(void);
// Takes the descriptor.
void engine_start(int listener);

// capture.c: steering every outgoing TCP connection to one listener.
void loopback_up(void);
bool capture_into(int listener, unsigned port);
// Where a connection to that listener was going.
bool capture_destination(int fd, uint32_t *address, unsigned *port);

// status.c
void status_send_ports(void);
void status_send_usage(void);
size_t status_count_processes(void);
// The number after `key` in a file of "key number" lines, or 0.
unsigned long long status_counter(const char *path, const char *key);

// upload.c: a remote box's files, on their way in.
void upload_append(const char *bytes, size_t length);
void upload_keep(char **fields);
void upload_need(char **fields);
void upload_unpack(char **fields);
void upload_settle(char **fields);
void upload_become(char **fields);

// remote.c: confining and ending a box where nothing else does.
void remote_lease(char **fields);
void remote_renew_lease(void);
void remote_isolate(char **fields);
void remote_probe(char **fields);
void remote_signal_user(uid_t uid, int signal);
bool remote_ran_out_of_memory(void);

// boot.c: being init in a virtual machine.
int boot(const char *transport);
_Noreturn void leave(int status);
