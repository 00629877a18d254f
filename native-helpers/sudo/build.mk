PROGRAMS += vitrine-sudo
vitrine-sudo_SOURCES := sudo/main.c
vitrine-sudo_STATIC := yes
