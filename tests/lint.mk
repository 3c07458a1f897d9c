# The formatter and the linters, over every source in the project.
sources = $(sort $(shell find .ci collector include lib shim tests tools -type f $(1)))
C_FILES = $(call sources,\( -name '*.[ch]' -o -name '*.cpp' \))
# The benchmark's drivers need headers that only `make bench` installs.
TIDY_FILES = $(filter-out tests/bench/untuned/%,$(filter %.c,$(C_FILES)))
AARCH64_FILES = $(call sources,-path '*aarch64*')
SCRIPTS = $(shell awk '/^.(!.*sh$$| shellcheck)/ { print FILENAME } { nextfile }' $(call sources))
LINTERS += lint-format lint-shell lint-python lint-tidy

lint: lint-packages $(LINTERS)

lint-packages:
	@$(call warn_if_missing,lint aarch64)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

format:
	@clang-format -i $(C_FILES)

lint-shell:
	shellcheck $(SCRIPTS)

lint-python:
	$(PYTHON) -m flake8 tests

# $(call tidy,FILES,MACHINE,FLAGS)
tidy = printf '%s\n' $(1) | xargs -P "$$(nproc)" -I FILE clang-tidy --quiet FILE -- \
    --target=$(2)-linux-gnu $(subst /$(ARCH),/$(2),$(DIALECT) -Ishim/arch/$(ARCH)) \
    -isystem /usr/share/duktape -fno-caret-diagnostics $(3)

# After the build, which generates headers.
lint-tidy: all
	@$(call tidy,$(filter-out $(AARCH64_FILES),$(TIDY_FILES)),x86_64,$(shell pkg-config --cflags mpich))
	@$(call tidy,$(filter $(AARCH64_FILES),$(TIDY_FILES)),aarch64,-march=armv8.5-a+sve)

.PHONY: format lint lint-packages $(LINTERS)
