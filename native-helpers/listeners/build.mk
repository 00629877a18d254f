PROGRAMS += vitrine-listeners
vitrine-listeners_SOURCES := listeners/main.c
