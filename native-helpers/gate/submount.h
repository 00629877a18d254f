// A graft with a submount: one folder inside it, such as a repository's `.git`, goes on being served by the gate.
//
// The submount is a mount of its own, which must be there for as long as anything can reach the graft. So the two are
// put together out of the box's sight, and are never unmounted: whoever kept a detached graft open could rename the
// folder under its submount. They are sealed instead.
#pragma once

/** Mounts `source`, writable, on the gate's folder `covered`, except for `name`. Returns 0 or an errno. */
int graft_with_submount(int vault, int source, int covered, const char *name);

/**
 * Makes the graft at `path` read-only for whatever has it open, and lays the gate's folder `covered` over it. `top` is
 * the graft. Returns 0, ETXTBSY if it is covered but may still be written to, or another errno.
 */
int seal_graft(const char *path, int top, int covered);
