# A build of eight jobs for make -j2. JOB is shapes.c, built; LATE=1 makes the last job long.

UNIT ?= 70000000
START_NS := $(shell date +%s%N)
SHORT := 1 2 3 4 5 6 7

.PHONY: all last $(SHORT)
all: $(SHORT) last
	@echo elapsed_ns $$(($$(date +%s%N) - $(START_NS)))

$(SHORT):
	@$(JOB) alone --unit $(UNIT) > /dev/null

last:
	@$(JOB) alone --unit $(UNIT) $(if $(LATE),--late --rounds 4) > /dev/null
