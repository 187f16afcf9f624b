# Tests on Debian's kernels, in QEMU. They need no root.
# One kernel, more CPUs, some scenarios: make test-vm VM_KERNELS=6.12 VM_CPUS=64 \
#	VM_SCENARIOS=every_cpu PYTEST_FLAGS='-k every_cpu'

VM_KERNELS ?= 6.1 6.12
VM_CPUS ?= 8
VM_SCENARIOS ?=

.PHONY: test-vm
test-vm: all
	CPROF_BUILD=$(BUILD) PYTHONPATH=tests/e2e $(PYTHON) -B -m pytest -p no:cacheprovider tests/vm \
		--kernels='$(VM_KERNELS)' --cpus=$(VM_CPUS) --scenarios='$(VM_SCENARIOS)' $(PYTEST_FLAGS)
