PROGRAMS += vitrine-opaque
vitrine-opaque_SOURCES := files/opaque.c
PROGRAMS += vitrine-whiteout
vitrine-whiteout_SOURCES := files/whiteout.c
PROGRAMS += vitrine-stat
vitrine-stat_SOURCES := files/stat.c
