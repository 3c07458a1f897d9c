# Tests, sanitizers and fuzzers. docs/contributing.md describes the targets.
PYTHON ?= /usr/bin/python3
PYTEST = TEST_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -n auto --maxprocesses 8 --dist $(SHARING)
SHARING = $(if $(findstring loadgroup,$(shell $(PYTHON) -m pytest --help)),loadgroup,loadfile)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
TESTS ?= tests
FUZZ_SECONDS ?= 20

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
FUZZERS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
TEST_SUPPORT := $(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c))
TEST_SUPPORT_OBJECTS := $(TEST_SUPPORT:%=$(BUILD)/command/%.o)
TEST_OBJECTS := $(patsubst %,$(BUILD)/command/%.o,$(wildcard tests/unit/*.c tests/fuzz/*.c))

$(TEST_OBJECTS): $(BUILD)/flags
.PRECIOUS: $(BUILD)/tests/fuzz/%

# An archive, so that each test links only what it uses.
$(BUILD)/tested.a: $(filter-out %/tools/phprof/main.c.o,$(COMMAND_OBJECTS)) $(TEST_SUPPORT_OBJECTS)
	$(call step,AR) rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/unit/%: $(BUILD)/command/tests/unit/%.c.o $(BUILD)/tested.a
	$(call step,LINK) $(LINK) $^ $(COMMAND_LIBRARIES) $(shell pkg-config --libs check)

$(BUILD)/tests/fuzz/%: $(BUILD)/command/tests/fuzz/%.c.o $(BUILD)/tested.a
	$(call step,LINK) $(LINK) -fsanitize=fuzzer $^ $(COMMAND_LIBRARIES)

# The library again, on a clock that the program under test sets.
scripted:
	@$(MAKE) BUILD=$(BUILD)/scripted CPPFLAGS='$(CPPFLAGS) -iquote tests/scripted' $(BUILD)/scripted/libphprof.so

# The library again, for a program that starts and stops its own recordings.
$(BUILD)/recordings.so: $(filter-out %/process/start.c.o,$(LIBRARY_OBJECTS)) \
                        $(BUILD)/library/tests/system/recordings.c.o
	$(call step,LINK) $(LINK) $(LIBRARY_FLAGS) -shared $^ $(LIBRARY_LINK_FLAGS)

test: unit all scripted $(BUILD)/recordings.so
	@$(call warn_if_missing,demo deb test)
	$(PYTEST) $(TESTS)

unit: $(UNIT_TESTS)
	@status=0; for suite in $^; do $$suite || status=1; done; exit $$status

# The archive, with programs that use its old glibc. Those left out need libraries of this system.
test-dist: all dist
	TEST_DIST=$(abspath $(BUILD))/dist $(PYTEST) tests/hosts tests/system/test_attach_libc_alone.py \
	    $(patsubst %,tests/system/test_attach.py::test_%,$(ATTACHING_WITH_DIST)) -k 'not ($(BUILT_FOR_THIS_SYSTEM))'
ATTACHING_WITH_DIST := a_lone_thread_is_borrowed_unharmed restless_threads_and_killed_commands
BUILT_FOR_THIS_SYSTEM := clang or asan or tsan or llvm or libcxx or jemalloc or rust or static_libgcc \
                         or static_runtime

# The collector and the command under ASan and UBSan. The library is never sanitized.
sanitize:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' sanitized-tests

sanitized-tests: unit all $(BUILD)/recordings.so
	$(PYTEST) tests/system --ignore tests/system/test_install.py

fuzz: all
	PATH=$(abspath $(BUILD)):$$PATH $(MAKE) BUILD=$(BUILD)/fuzz CC=clang \
	    CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' $(FUZZERS:%=fuzz-%)

# Seeds are the files in tests/fuzz/seeds/NAME and those that seeds/NAME.sh writes into a folder.
fuzz-%: $(BUILD)/tests/fuzz/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	$(foreach script,$(wildcard tests/fuzz/seeds/$*.sh),$(script) $(abspath $(BUILD))/corpus/$*)
	@$< -seed=1 -max_total_time=$(FUZZ_SECONDS) -timeout=20 -close_fd_mask=3 \
	    -artifact_prefix=$(BUILD)/ $(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*/) \
	    2> $<.log || { tail -n 100 $<.log; exit 1; }
	@echo "fuzz_$*: $$(tail -n 1 $<.log)"

bench: all $(BUILD)/tested.a
	@$(call warn_if_missing,bench)
	@set -f; TEST_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) -m bench $(BENCH)

.PHONY: scripted bench test test-dist unit sanitize sanitized-tests fuzz
-include $(wildcard $(BUILD)/*/tests/*/*.d)
