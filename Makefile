WITHPG := go run ./internal/testing/pgtest/withpg

PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
CHAOS := -faults 200

.PHONY: build test chaos limits bench release generate console console-test lint help

build: ## Build bin/sluice
	go build -o bin/sluice ./cmd/sluice

test: ## Run the tests on a throwaway PostgreSQL; TESTFLAGS go to go test
	$(WITHPG) go test $(TESTFLAGS) ./...

chaos: ## Run the chaos test at length; CHAOS holds its arguments
	$(WITHPG) go test -v -count 1 -timeout 3h ./internal/testing/chaos $(CHAOS)

limits: ## Try each stated limit under a cap on memory and time, on Linux
	$(WITHPG) go test -v -count 1 -timeout 2h ./internal/testing/e2e -run StatedLimits -large

bin/bento: internal/testing/bench/bento/main.go internal/testing/bench/bento/go.sum
	go -C internal/testing/bench/bento build -o $(CURDIR)/$@ .

bench: build bin/bento ## Run the benchmarks on a throwaway, durable PostgreSQL; BENCH holds their arguments
	$(WITHPG) -durable go run ./internal/testing/bench $(BENCH)

release: ## Build an archive for each of PLATFORMS into dist, with the version that git gives
	rm -rf dist && mkdir dist
	set -e; for platform in $(PLATFORMS); do \
	  name=sluice-$${platform%/*}-$${platform#*/}; \
	  CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -buildvcs=true -trimpath -ldflags='-s -w' -o dist/$$name/ ./cmd/sluice; \
	  cp -R README.md CHANGELOG.md schema.graphql docs examples dist/$$name; \
	  tar -C dist -czf dist/$$name.tar.gz $$name; \
	  rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz >SHA256SUMS

generate: ## Regenerate the generated code
	go generate ./...

node_modules/.package-lock.json: package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

console: node_modules/.package-lock.json ## Rebuild the web console's types and files, which are committed
	npm run --silent --workspace web generate
	npm run --silent --workspace web build

console-test: node_modules/.package-lock.json build ## Test the console in Chromium; TESTFLAGS go to Playwright
	$(WITHPG) npm test --silent --workspace web -- $(TESTFLAGS)

lint: ## Lint Go and JavaScript as CI does, installing the linters into a cache
	bash .ci/run vet lint_go lint_js

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
