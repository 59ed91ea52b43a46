# Builds build/kfdprof. `make help` lists the other targets.
VERSION := 0.2.0

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) $(wildcard /usr/sbin/bpftool /sbin/bpftool) bpftool)
PKG_CONFIG ?= pkg-config
# A record passes through many small functions in different files, which -flto inlines.
CFLAGS ?= -O2 -g -flto=auto

# Only the linters and the tests set WERROR, so that a newer compiler's warning does not stop a user's build.
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wvla -Wundef -Wwrite-strings -Wpointer-arith $(WERROR)
PACKAGES := libbpf libzstd
# With -I, user/sys/procfs.h would hide the C library's header of that name, which arm64's <signal.h> needs.
INCLUDES = -Iinclude -iquote user -isystem $(BUILD)/bpf
DEFINES := -D_GNU_SOURCE -DKFDPROF_VERSION='"$(VERSION)"'
COMPILE = -std=c11 $(DEFINES) $(INCLUDES) $(shell $(PKG_CONFIG) --cflags $(PACKAGES)) $(WARNINGS)
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) $(LDLIBS) -lm -pthread

# V=1 shows the full commands.
SAY = $(if $(V),,@echo '  $1 $@';)

SOURCES := $(sort $(wildcard user/*/*.c user/*/*/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETON := $(BUILD)/bpf/probes.skel.h

.PHONY: all clean help
.DELETE_ON_ERROR:
all: $(BUILD)/kfdprof ## build build/kfdprof

$(BUILD)/kfdprof: $(OBJECTS)
	$(call SAY,link)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/user/%.o: user/%.c
	@mkdir -p $(@D)
	$(call SAY,compile)$(CC) $(COMPILE) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(filter $(BUILD)/user/capture/%,$(OBJECTS)): $(SKELETON)

MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
BPF_ARCH := $(if $(filter aarch64%,$(MACHINE)),arm64,x86)
# For the BPF target, clang does not find asm/types.h, so it also gets the C compiler's include directories.
BPF_HEADERS = $(shell $(CC) -v -E - </dev/null 2>&1 | sed -n '/<\.\.\.>/,/^End/s|^ \(/.*\)|-idirafter \1|p')
BPF_COMPILE = -target bpf -mcpu=v2 -std=gnu11 -D__TARGET_ARCH_$(BPF_ARCH) -Iinclude $(BPF_HEADERS) \
	$(shell $(PKG_CONFIG) --cflags libbpf) -Wall -Wextra -Wshadow -Wno-unused-parameter $(WERROR)

$(BUILD)/bpf/probes.bpf.o: bpf/probes.bpf.c $(wildcard bpf/*.h bpf/*/*.h include/*.h)
	@mkdir -p $(@D)
	$(call SAY,compile)$(CLANG) $(BPF_COMPILE) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -c -o $@.full $<
	@$(BPFTOOL) gen object $@ $@.full

$(SKELETON): $(BUILD)/bpf/probes.bpf.o
	@echo '/* NOLINTBEGIN: generated */' >$@
	$(call SAY,generate)$(BPFTOOL) gen skeleton $< name probes >>$@
	@echo '/* NOLINTEND */' >>$@

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 16

include $(wildcard user/*/*.mk user/*/*/*.mk packaging/*.mk)
include $(wildcard tests/tests.mk tests/guest/guest.mk) $(filter-out %/guest.mk,$(wildcard tests/*/*.mk))
-include $(OBJECTS:.o=.d)
