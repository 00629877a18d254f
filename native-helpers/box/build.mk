PROGRAMS += vitrine-box vitrine-init

vitrine-box_SOURCES := $(wildcard box/*.c) common/descriptors.c common/frames.c common/mounts.c
vitrine-box_PACKAGES := libseccomp libmnl

vitrine-init_SOURCES := $(wildcard box/init/*.c) common/clipboard.c common/descriptors.c common/frames.c common/sessions.c
vitrine-init_STATIC := yes
