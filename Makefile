BUILD ?= build
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -I. -Iinclude -I$(BUILD) -fno-math-errno $(WARNINGS) \
          $(CPPFLAGS) $(CFLAGS) -MMD -MP

COLLECTOR := $(wildcard collector/*.c collector/arch/$(ARCH)/*.c)
SHIM := $(wildcard shim/*.c shim/patch/*.c shim/arch/$(ARCH)/*.c shim/arch/$(ARCH)/*.S)
TOOLS := $(wildcard tools/*.c tools/*/*.c)
LIBRARY_OBJECTS := $(patsubst %,$(BUILD)/library/%.o,$(SHIM) $(COLLECTOR))
COMMAND_OBJECTS := $(patsubst %,$(BUILD)/command/%.o,$(TOOLS) $(COLLECTOR))
COMMAND_LIBRARIES := -liberty -ldw -lelf -ljansson -lprotobuf-c -lz -lncursesw -lZydis -lm

all: $(BUILD)/libphprof.so $(BUILD)/phprof

include shim/library.mk

$(BUILD)/phprof: $(COMMAND_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(COMMAND_LIBRARIES)

$(BUILD)/command/%.o: %
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

clean:
	rm -rf $(BUILD)

.PHONY: all clean
-include $(LIBRARY_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
