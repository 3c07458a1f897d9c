# Landing pads, but no signed frames: libunwind before 1.7 could not start from them.
FLAGS_FOR_aarch64 := -mbranch-protection=bti -mno-outline-atomics

# How libphprof.so is built. These flags follow the user's, since the library depends on them.
LIBRARY_FLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffunction-sections \
                 -fdata-sections -fno-lto -fno-sanitize=all -Ishim/arch/$(ARCH) $(FLAGS_FOR_$(ARCH))

# Without vector registers, an old gcc refuses even an unused inline function that returns a double.
NO_VECTORS := -mgeneral-regs-only $(if $(OLD_GCC),-D__NO_INLINE__)

# The recorder runs between a caller and its callee, where vector registers hold arguments. So the
# compiler may neither use them, nor turn a loop into a call to libc.
RECORDER_FLAGS := -O2 $(NO_VECTORS) -fno-builtin -fno-stack-protector -include shim/runtime/plain_bytes.h \
                  $(if $(findstring clang,$(shell $(CC) --version)),,-fno-tree-loop-distribute-patterns)
RECORDER := $(filter-out %/calibration.c,$(wildcard $(patsubst %,shim/%/*.c,record detours hooks))) \
            $(patsubst %,shim/%.c,runtime/alone runtime/gate runtime/guard runtime/plain_bytes marks/regions process/roles)
$(RECORDER:%=$(BUILD)/library/%.o): LIBRARY_FLAGS += $(RECORDER_FLAGS)
$(patsubst %,$(BUILD)/library/%.c.o,lib/base/map shim/modules/module collector/tables/control): \
    LIBRARY_FLAGS += $(NO_VECTORS)
$(BUILD)/library/shim/modules/preload.c.o: LIBRARY_FLAGS += -fno-stack-protector

WRAPPED := malloc realloc free $(shell grep -oP '\bGATED(_WITH|_RAW)?\x28\K(?!name)\w+' shim/runtime/gate.c)
LIBRARY_LINK_FLAGS := $(WRAPPED:%=-Wl,--wrap=%) -liberty $(LIBC_PARTS) \
    -Wl,-z,now,-z,relro,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL,-T,shim/arch/stub_room.ld

$(BUILD)/libphprof.so: $(LIBRARY_OBJECTS) shim/arch/stub_room.ld
	$(call step,LINK) $(LINK) $(LIBRARY_FLAGS) -shared $(LIBRARY_OBJECTS) $(LIBRARY_LINK_FLAGS) \
	    -Wl,-soname,libphprof.so

$(BUILD)/library/%.o: % library.mk
	$(call step,CC) $(COMPILE) $(LIBRARY_FLAGS) -c -o $@ $<
