# The interpreters are downloaded before the tests start. The tests of any that cannot be are skipped.
.PHONY: pythons
pythons:
	@CC='$(CC)' tests/python/fetch-pythons $(BUILD)/python
