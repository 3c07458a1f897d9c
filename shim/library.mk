# How libphprof.so is built. These flags follow the user's, since the library depends on them.
LIBRARY_FLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec -ffunction-sections \
                 -fdata-sections -fno-lto -fno-sanitize=all -Ishim/arch/$(ARCH)

$(BUILD)/libphprof.so: $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $(LIBRARY_FLAGS) -shared -o $@ $(LIBRARY_OBJECTS) -liberty \
	    -Wl,-soname,libphprof.so,-z,now,-z,nodelete,-z,defs,--gc-sections,--exclude-libs,ALL

$(BUILD)/library/%.o: %
	@mkdir -p $(@D)
	$(COMPILE) $(LIBRARY_FLAGS) -c -o $@ $<
