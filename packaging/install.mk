# make install, uninstall, static and dist.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/kfdprof
UNITDIR ?= $(PREFIX)/lib/systemd/system
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
SCDOC ?= scdoc

MANUAL := $(BUILD)/kfdprof.1
HAS_SCDOC = $(shell command -v $(SCDOC))
# $(call REQUIRE,COMMAND,PACKAGE) stops a recipe if the command is missing, and names the Debian package that has it.
REQUIRE = command -v $1 >/dev/null || { echo "$@ needs $1. Install the package $2." >&2; exit 1; }
UNITS := $(wildcard packaging/systemd/*.service)
DOCUMENTS := $(wildcard README.md docs/*.* docs/*/*.*)
SLURM_SCRIPTS := $(wildcard packaging/slurm/*)
EXAMPLES := $(wildcard $(addprefix packaging/,prometheus/* grafana/* container/*)) $(SLURM_SCRIPTS)
EXAMPLE_SCRIPTS = $(if $(EXAMPLES),$(shell find $(EXAMPLES) -perm -u+x))

define NEWLINE


endef

# Runs $(call $1,MODE,SOURCE,DIRECTORY,NAME) for each installed file. $2 is not empty if the manual page is among them.
# A directory's name may contain spaces.
define FOR_EACH_INSTALLED
$(call $1,755,$(BUILD)/kfdprof,$(BINDIR),kfdprof)
$(if $2,$(call $1,644,$(MANUAL),$(MANDIR),man1/kfdprof.1))
$(call $1,644,packaging/completions/kfdprof.bash,$(BASHDIR),kfdprof)
$(call $1,644,packaging/completions/kfdprof.zsh,$(ZSHDIR),_kfdprof)
$(call $1,644,packaging/completions/kfdprof.fish,$(FISHDIR),kfdprof.fish)
$(foreach file,$(UNITS),$(call $1,644,$(file),$(UNITDIR),$(notdir $(file)))$(NEWLINE))
$(foreach file,$(SLURM_SCRIPTS),$(call $1,$(call MODE_OF,$(file)),$(file),$(DATADIR),$(file:packaging/%=kfdprof/%))$(NEWLINE))
$(foreach file,LICENSE $(DOCUMENTS),$(call $1,644,$(file),$(DOCDIR),$(file))$(NEWLINE))
$(foreach file,$(EXAMPLES),$(call $1,$(call MODE_OF,$(file)),$(file),$(DOCDIR),$(file:packaging/%=examples/%))$(NEWLINE))
endef
MODE_OF = $(if $(filter $1,$(EXAMPLE_SCRIPTS)),755,644)
INSTALL_FILE = $(if $(V),,@)install -D -m $1 $2 "$(DESTDIR)$3/$4"
REMOVE_FILE = $(if $(V),,@)rm -f "$(DESTDIR)$3/$4"

.PHONY: install uninstall static dist
install: $(BUILD)/kfdprof $(if $(HAS_SCDOC),$(MANUAL)) ## install under PREFIX (/usr/local) and DESTDIR
	$(call FOR_EACH_INSTALLED,INSTALL_FILE,$(HAS_SCDOC))
	$(if $(UNITS),@sed -i 's|/usr/bin/kfdprof|$(BINDIR)/kfdprof|' $(UNITS:packaging/systemd/%="$(DESTDIR)$(UNITDIR)/%"))
	$(if $(HAS_SCDOC),,@echo "The manual page was left out: install scdoc to get it." >&2)
	@echo "Installed $(DESTDIR)$(BINDIR)/kfdprof"

uninstall: ## remove what install put there
	$(call FOR_EACH_INSTALLED,REMOVE_FILE,yes)
	@for own in "$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(DATADIR)/kfdprof"; do [ ! -d "$$own" ] || find "$$own" -type d -empty -delete; done
	@echo "Removed $(DESTDIR)$(BINDIR)/kfdprof"

$(MANUAL): packaging/kfdprof.1.scd
	@mkdir -p $(@D)
	@$(call REQUIRE,$(SCDOC),scdoc)
	$(call SAY,manual)$(SCDOC) <$< >$@

static: $(BUILD)/kfdprof-static ## build build/kfdprof-static, which needs no library

$(BUILD)/kfdprof-static: $(OBJECTS) packaging/no_lookups.c
	$(call SAY,link)$(CC) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -static -s -o $@ $^ \
		-Wl,--wrap=getaddrinfo,--wrap=getprotobynumber,--wrap=getservbyname \
		-Wl,--start-group $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) $(LDLIBS) -lm -Wl,--end-group -pthread

dist: ## pack the last commit as build/kfdprof-VERSION.tar.gz
	@[ -e .git ] || { echo "make dist packs a git commit, and this is no git checkout. Run it in a clone." >&2; exit 1; }
	@git diff --quiet HEAD || echo "Changes that are not committed are left out." >&2
	@mkdir -p $(BUILD)
	git archive --prefix=kfdprof-$(VERSION)/ -o $(BUILD)/kfdprof-$(VERSION).tar.gz HEAD
