# The generated tables are committed, so a build needs neither Python nor a kfd_ioctl.h: it only checks their sums.
PYTHON ?= python3
ABI_HEADERS := $(BUILD)/abi/headers
KFD_HEADER ?= $(ABI_HEADERS)/upstream.h
KFD_DKMS_HEADER ?= $(ABI_HEADERS)/out-of-tree.h

.PHONY: abi lint-abi
abi: ## regenerate the ABI tables from Debian's headers, or from KFD_HEADER and KFD_DKMS_HEADER
	$(if $(filter $(ABI_HEADERS)/%,$(KFD_HEADER) $(KFD_DKMS_HEADER)),user/abi/fetch-headers $(ABI_HEADERS))
	PYTHONPATH=user/abi $(PYTHON) -B -m generator --clang $(CLANG) --bpftool $(BPFTOOL) \
		user/abi "$(KFD_HEADER)" "$(KFD_DKMS_HEADER)"

lint-abi:
	mypy --strict --cache-dir $(BUILD)/mypy user/abi/generator
	flake8 --max-line-length 120 user/abi/generator

$(BUILD)/abi/checked: $(addprefix user/abi/,annotations.toml checksums.gen layout.gen.h tables.gen.c)
	@cd user/abi && sha256sum --check --quiet checksums.gen || { \
		echo "The generated files in user/abi do not match annotations.toml. Run \`make abi\`." >&2; exit 1; }
	@mkdir -p $(@D) && touch $@

$(BUILD)/user/abi/tables.gen.o $(BUILD)/unit/objects/user/abi/tables.gen.o: $(BUILD)/abi/checked

$(BUILD)/unit/test_fields_json $(BUILD)/unit/test_walk: LIBS += -ljansson
# The machine's kfd_ioctl.h includes drm/drm.h, which Debian 12 keeps elsewhere.
$(BUILD)/unit/objects/tests/unit/test_abi.o: UNIT_INCLUDES += -idirafter tests/guest/workloads/compat

-include tests/guest/decode/decode.mk
