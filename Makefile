WITHPG := go run ./internal/pgtest/withpg

.PHONY: build test bench generate lint help

build: ## Build bin/sluice
	go build -o bin/sluice ./cmd/sluice

test: ## Run the tests on a throwaway PostgreSQL; TESTFLAGS go to go test
	$(WITHPG) go test $(TESTFLAGS) ./...

bench: build ## Run the benchmarks on a throwaway, durable PostgreSQL; BENCH holds their arguments
	$(WITHPG) -durable go run ./internal/bench $(BENCH)

generate: ## Regenerate the generated code
	go generate ./...

lint: ## Lint Go and JavaScript as CI does, installing the linters into a cache
	bash .ci/run vet lint_go lint_js

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
