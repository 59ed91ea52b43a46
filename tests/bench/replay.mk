# The benchmark of reading recordings. It needs no privileges and no guest.
.PHONY: bench-replay
bench: bench-replay
bench-replay: all $(BUILD)/replay/forge ## measure the size of recordings and the cost of replaying them
	BUILD=$(BUILD) tests/bench/replay.py
