PROGRAMS += vitrine-sudo
vitrine-sudo_SOURCES := sudo/main.c common/sudo.c
vitrine-sudo_STATIC := yes
