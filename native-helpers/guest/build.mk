PROGRAMS += vitrine-guest
vitrine-guest_SOURCES := $(wildcard guest/*.c) box/dns.c common/clipboard.c common/sessions.c common/sudo.c
vitrine-guest_LDFLAGS := -pthread $(if $(SANITIZE),,-s)
vitrine-guest_STATIC := yes

TARGETS += $(OUT)/vitrine-old-gvisor.so
$(OUT)/vitrine-old-gvisor.so: guest/preload/old-gvisor.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -O2 -fPIC -shared $(LDFLAGS) -o $@ $<
