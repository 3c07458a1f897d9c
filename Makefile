# `make` builds the library and the command. docs/contributing.md lists the other targets.
BUILD ?= build
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
CFLAGS ?= -O2 -g
# Headers that tools/bootstrap unpacked, since their package conflicts with an installed one.
override CPPFLAGS += $(addprefix -isystem ,$(wildcard build/headers/$(ARCH)))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
OLD_GCC := $(filter 8 9 10,$(shell $(CC) -dumpversion 2>/dev/null))
# An old gcc takes a nested designator for an incomplete list.
WARNINGS += $(if $(OLD_GCC),-Wno-missing-field-initializers)
DIALECT = -std=gnu11 -D_GNU_SOURCE= -I. -Iinclude -Ilib/arch/$(ARCH) -I$(BUILD) -fno-math-errno
COMPILE = $(CC) $(DIALECT) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@

# Starts a recipe: makes the target's folder and prints one short line, or the command with V=1.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D);
MAKEFLAGS += --no-print-directory

# The packages of some lists in tools/packages that this machine lacks.
missing = $(shell CC='$(CC) $(CPPFLAGS) $(CFLAGS)' tools/packages/missing $(1))
MISSING := $(if $(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),$(call missing,build))
$(if $(MISSING),$(error missing packages: $(MISSING). Install them, or run tools/bootstrap build))
warn_if_missing = $(foreach package,$(call missing,$(1)),$(warning missing package: $(package)))

SHARED := $(wildcard lib/*/*.c lib/arch/$(ARCH)/*.c collector/*/*.c)
SHIM := $(wildcard shim/*/*.c shim/arch/$(ARCH)/*.c shim/arch/$(ARCH)/*.S)
TOOLS := $(wildcard tools/phprof/*.c tools/phprof/*/*.c)
LIBRARY_OBJECTS := $(patsubst %,$(BUILD)/library/%.o,$(SHIM) $(SHARED))
COMMAND_OBJECTS := $(patsubst %,$(BUILD)/command/%.o,$(TOOLS) $(SHARED))
LIBC_PARTS := -ldl -lpthread # apart from libc before glibc 2.34
# Each shared library delays every `phprof run`, so small ones are linked in where the system allows.
archived = $(filter /%,$(foreach name,$(1),$(shell $(CC) -print-file-name=lib$(name).a)))
COMMAND_LIBRARIES := $(call archived,protobuf-c ncursesw tinfo) \
                     -liberty -ldw -lelf -lprotobuf-c -lz -lncursesw -lm -lrt $(LIBC_PARTS)

WITHOUT_PATCHING := $(call missing,patching)

all: $(BUILD)/libphprof.so $(BUILD)/phprof
	$(if $(WITHOUT_PATCHING),@echo 'Built without patching. For -p install $(WITHOUT_PATCHING).')

include library.mk tools/phprof/export/export.mk

$(BUILD)/phprof: $(COMMAND_OBJECTS)
	$(call step,LINK) $(LINK) $^ $(COMMAND_LIBRARIES)

$(BUILD)/command/%.o: %
	$(call step,CC) $(COMPILE) -c -o $@ $<

# Rewritten only when the compiler or its flags change, which then rebuilds everything.
$(LIBRARY_OBJECTS) $(COMMAND_OBJECTS): $(BUILD)/flags
$(BUILD)/flags: export FLAGS := $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(WITHOUT_PATCHING)
$(BUILD)/flags: FORCE
	@mkdir -p $(@D); echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" > $@

# Debian 11's sqlite3 has the library inside it, without symbols, and so gets the overview.
demo: CHOICE = $(if $(findstring libsqlite3,$(shell ldd "$$(command -v sqlite3)")),-s 'sqlite3_*')
demo: all
	@$(call warn_if_missing,demo)
	$(BUILD)/phprof run $(CHOICE) -- sqlite3 :memory: < tests/workloads/orders.sql > /dev/null
	$(BUILD)/phprof html -o $(BUILD)/demo.html
	@echo 'Next: open $(BUILD)/demo.html, or try `$(BUILD)/phprof report --view slowest`.'

include tools/phprof/html/page.mk tests/tests.mk tests/aarch64.mk tests/lint.mk tools/install/install.mk

clean:
	rm -rf $(BUILD)

.PHONY: all clean demo FORCE
.DELETE_ON_ERROR:
-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
