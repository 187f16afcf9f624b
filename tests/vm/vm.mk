# Tests on Debian's kernels, in QEMU. They need no root, once their packages are installed.
# One kernel, one scenario: make test-vm VM_KERNELS=6.12 VM_SCENARIOS=wall PYTEST_FLAGS='-k wall'

VM_KERNELS ?= 6.1 6.12
VM_CPUS ?= 8
VM_SCENARIOS ?=
ARM64_CACHE ?= $(HOME)/.cache/cprof-bpf/arm64
ARM64_ROOT = $(ARM64_CACHE)/root

# $(call test_in_guest,BUILD,FILES,CPUS,SCENARIOS)
test_in_guest = CPROF_BUILD=$(1) PYTHONPATH=tests/e2e $(PYTHON) -B -m pytest -p no:cacheprovider \
	$(2:%=tests/vm/test_%.py) --kernels='$(VM_KERNELS)' --cpus=$(3) \
	--scenarios='$(or $(VM_SCENARIOS),$(4))' $(PYTEST_FLAGS)

.PHONY: test-vm test-verdicts test-runtimes test-instructions test-wide test-arm64 all-arm64
test-vm: all
	$(call test_in_guest,$(BUILD),kernels,$(VM_CPUS),common)

# One CPU, since counting can starve one of several until the guest locks up.
test-verdicts: all
	$(call test_in_guest,$(BUILD),verdicts,1,shapes iterations) --counted-clock

test-runtimes: all
	$(call test_in_guest,$(BUILD),runtimes,1,runtimes unprivileged)

# Two CPUs, since placing a probe calls on every one, and each call waits for the emulator.
test-instructions: all
	$(call test_in_guest,$(BUILD),instructions,2,instructions)

test-wide:
	scripts/install-deps test
	$(MAKE) $(JOBS) all
	$(call test_in_guest,$(BUILD),wide,64,every_cpu hard_limit ranks)

all-arm64:
	scripts/install-deps arm64
	tests/vm/make-sysroot $(ARM64_CACHE)
	PKG_CONFIG_SYSROOT_DIR=$(ARM64_ROOT) \
	PKG_CONFIG_LIBDIR=$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(ARM64_ROOT)/usr/share/pkgconfig \
	$(MAKE) $(JOBS) all BUILD=$(BUILD)/arm64 CC=$(ARM64_CACHE)/cc AR=aarch64-linux-gnu-ar \
		CLANG='$(CLANG) --sysroot=$(ARM64_ROOT) -idirafter $(ARM64_ROOT)/usr/include/aarch64-linux-gnu'

test-arm64: all-arm64
	$(call test_in_guest,$(BUILD)/arm64,arm64,1,chains programs stragglers) \
		--arm64=$(ARM64_CACHE)
	$(call test_in_guest,$(BUILD)/arm64,kernels,4,common) --arm64=$(ARM64_CACHE)
