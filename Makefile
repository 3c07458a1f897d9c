BUILD ?= build
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -I. -Iinclude -I$(BUILD) -fno-math-errno $(WARNINGS) \
          $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@

# Starts a recipe: makes the target's folder and prints one short line, or the command with V=1.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D);
MAKEFLAGS += --no-print-directory

COLLECTOR := $(wildcard collector/*.c collector/arch/$(ARCH)/*.c)
SHIM := $(wildcard shim/*.c shim/patch/*.c shim/arch/$(ARCH)/*.c shim/arch/$(ARCH)/*.S)
TOOLS := $(wildcard tools/*.c tools/*/*.c)
LIBRARY_OBJECTS := $(patsubst %,$(BUILD)/library/%.o,$(SHIM) $(COLLECTOR))
COMMAND_OBJECTS := $(patsubst %,$(BUILD)/command/%.o,$(TOOLS) $(COLLECTOR))
COMMAND_LIBRARIES := -liberty -ldw -lelf -ljansson -lprotobuf-c -lz -lncursesw -lZydis -lm

all: $(BUILD)/libphprof.so $(BUILD)/phprof

include shim/library.mk

$(BUILD)/phprof: $(COMMAND_OBJECTS)
	$(call step,LINK) $(LINK) $^ $(COMMAND_LIBRARIES)

$(BUILD)/command/%.o: %
	$(call step,CC) $(COMPILE) -c -o $@ $<

include tests/tests.mk

clean:
	rm -rf $(BUILD)

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
