# The code that protobuf-c generates for pprof's messages.
PPROF_MESSAGES := $(BUILD)/tools/phprof/export/pprof.pb-c
COMMAND_OBJECTS += $(BUILD)/command/$(PPROF_MESSAGES).c.o

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: %.proto
	$(call step,GEN) protoc-c --c_out=$(BUILD) $<

$(BUILD)/command/tools/phprof/export/pprof.c.o: $(PPROF_MESSAGES).h

# Kept, or make would delete it as an intermediate file.
.SECONDARY: $(BUILD)/tools/phprof/export/pprof.pb-c.c
