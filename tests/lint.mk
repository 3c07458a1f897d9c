# The formatter and the linters, over every source in the project.
sources = $(sort $(shell find .ci collector include shim tests tools -type f $(1)))
C_FILES = $(call sources,\( -name '*.[ch]' -o -name '*.cpp' \))
OTHER_MACHINES = $(filter-out %/$(ARCH),$(wildcard */arch/*))
TIDY_FILES = $(filter-out $(OTHER_MACHINES:=/%),$(filter %.c,$(C_FILES)))
SCRIPTS = $(call sources,-exec grep -qE '^.(!/bin/(ba)?sh| shellcheck shell=)' {} \; -print)
LINTERS += lint-format lint-shell lint-python lint-tidy

lint: lint-packages $(LINTERS)

lint-packages:
	@$(call warn_if_missing,lint)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

format:
	@clang-format -i $(C_FILES)

lint-shell:
	shellcheck $(SCRIPTS)

lint-python:
	$(PYTHON) -m flake8 tests

# After the build, which generates headers.
lint-tidy: all
	@printf '%s\n' $(TIDY_FILES) | xargs -P "$$(nproc)" -I FILE clang-tidy --quiet FILE -- \
	    $(DIALECT) -Ishim/arch/$(ARCH) -I/usr/share/duktape -fno-caret-diagnostics

.PHONY: format lint lint-packages $(LINTERS)
