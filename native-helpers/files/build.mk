PROGRAMS += vitrine-opaque
vitrine-opaque_SOURCES := files/opaque.c
PROGRAMS += vitrine-whiteout
vitrine-whiteout_SOURCES := files/whiteout.c
