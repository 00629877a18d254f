PROGRAMS += vitrine-namespaces
vitrine-namespaces_SOURCES := namespaces/main.c
