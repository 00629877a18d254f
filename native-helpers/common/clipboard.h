// What a program in a box runs in place of xclip, xsel, wl-paste and wl-copy.
#pragma once

#include <stdbool.h>

bool is_clipboard_tool(const char *program);

/**
 * Asks the person for a picture, or says why there is no clipboard, and returns the exit status. With a display of the
 * box's own, runs the real tool.
 */
int stand_in_for_clipboard_tool(char **arguments);
