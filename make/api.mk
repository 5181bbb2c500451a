RELEASE ?= b313579

.PHONY: api-baseline
api-baseline: ## Make the exported Go API of the commit RELEASE the one that the tests guard
	rm -rf .build/release && mkdir -p .build/release
	git archive $(RELEASE) | tar -x -C .build/release
	go test ./internal/release -count=1 -release-source $(CURDIR)/.build/release
