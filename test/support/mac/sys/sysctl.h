// The one question that the warden puts to sysctl(), answered from /proc.
#include <stddef.h>

enum { CTL_KERN = 1, KERN_PROCARGS2 = 49 };

#define sysctl stand_in_sysctl
int sysctl(int *name, unsigned count, void *text, size_t *length, void *change, size_t change_length);
