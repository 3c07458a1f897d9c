# Installing and packaging. Nothing installed holds PREFIX, so the tree can be moved afterwards.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*PHPROF_VERSION "\(.*\)"/\1/p' tools/phprof/common/command.h)
COMMANDS := $(patsubst %_command,%,$(shell grep -oP "&\K\w+_command" tools/phprof/main.c))
MANUALS := phprof.1 $(COMMANDS:%=phprof-%.1)
ifeq ($(shell command -v help2man)$(filter uninstall,$(MAKECMDGOALS)),)
MANUALS :=
endif
TARGET = $(DESTDIR)$(PREFIX)

# Each installed file, as PLACE=SOURCE.
INSTALLED := bin/phprof=$(BUILD)/phprof \
             lib/libphprof.so=$(BUILD)/libphprof.so \
             include/phprof.h=include/phprof.h \
             lib/pkgconfig/phprof.pc=$(BUILD)/install/phprof.pc \
             lib/cmake/phprof/phprof-config.cmake=tools/install/phprof-config.cmake \
             lib/cmake/phprof/phprof-config-version.cmake=$(BUILD)/install/phprof-config-version.cmake \
             share/bash-completion/completions/phprof=tools/install/completion.bash \
             $(foreach page,$(MANUALS),share/man/man1/$(page)=$(BUILD)/install/$(page)) \
             $(foreach page,$(wildcard *.md docs/*.*),share/doc/phprof/$(page)=$(page))
place = $(firstword $(subst =, ,$(1)))
source = $(lastword $(subst =, ,$(1)))
INSTALL_SOURCES := $(foreach file,$(INSTALLED),$(call source,$(file)))

$(BUILD)/install/%: tools/install/%.in tools/phprof/common/command.h
	$(call step,GEN) sed 's/@VERSION@/$(VERSION)/' $< > $@

# A manual page is its command's --help. A cross build runs the command through EMULATOR.
$(BUILD)/install/%.1: subcommand = $(word 2,$(subst -, ,$*))
$(BUILD)/install/%.1: $(BUILD)/phprof
	$(call step,MAN) summary=$$($(EMULATOR) $< --help | sed -n 's/^  $(subcommand)  *\([a-z]\)/\1/p') && \
	    help2man --no-info --version-string=$(VERSION) --name="$(if $(subcommand),$$summary,function profiler)" \
	        --source='phprof $(VERSION)' -o $@ '$(strip $(EMULATOR) $< $(subcommand))'

# Installing for the whole machine also updates the loader's cache.
refresh_loader = $(if $(DESTDIR),,$(if $(filter /usr /usr/local,$(PREFIX)),PATH=$$PATH:/sbin ldconfig || true))

install: $(INSTALL_SOURCES)
	@$(if $(MANUALS),,$(warning missing package: help2man. No man pages are installed))
	@$(foreach file,$(INSTALLED),install -D -m $(if $(filter bin/%,$(file)),755,644) \
	    $(call source,$(file)) "$(TARGET)/$(call place,$(file))" &&) echo "Installed in $(TARGET)"
	@$(refresh_loader)

uninstall:
	@rm -f $(foreach file,$(INSTALLED),"$(TARGET)/$(call place,$(file))")
	@for folder in lib/cmake/phprof share/doc/phprof/docs share/doc/phprof; do \
	    rmdir "$(TARGET)/$$folder" 2>/dev/null || true; done
	@$(refresh_loader)

deb: $(INSTALL_SOURCES)
	@$(call warn_if_missing,deb)
	@rm -rf $(BUILD)/deb
	@$(MAKE) install DESTDIR=$(BUILD)/deb/debian/phprof PREFIX=/usr > /dev/null
	@tools/install/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

dist:
	@+CC='$(CC)' tools/install/make-dist $(BUILD)/dist $(BUILD)/phprof-$(VERSION)-$(ARCH).tar.gz

.PHONY: install uninstall deb dist
