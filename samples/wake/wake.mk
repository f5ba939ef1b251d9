# The wake word detector. See README.md beside this file.
WAKE = build/wake

.PHONY: wake wake-compare

wake: $(WAKE)/model.mlir
	$(BIN)/lusc check --strict samples/wake/wake.lus --with $<
	$(BIN)/python -m samples.wake $<

wake-compare: $(WAKE)/model.mlir $(WAKE)/peer/installed
	PYTHONPATH=$(WAKE)/peer $(BIN)/python -m samples.wake.compare $<

$(WAKE)/model.mlir: $(FULL)
	@mkdir -p $(WAKE)
	model=$$($(BIN)/python samples/models/fetch.py okay_nabu) && \
	    $(BIN)/lusc import "$$model" -o $@ --name model

$(WAKE)/peer/installed: | $(FULL)
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target $(@D) \
	    pymicro-wakeword==2.5.0 pymicro-features==2.0.2
	touch $@
