# nvcc, CMake, Ninja, lld and mold are taken from PATH; scripts/with-tools installs any that is missing.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$(VERSION)"

.PHONY: build demo test lint bench

build:
	$(BUILD) -o bin/linkbisect ./cmd/linkbisect

demo: build
	scripts/with-tools nvcc cmake ninja -- bin/linkbisect demo

test:
	scripts/with-tools nvcc cmake ninja ld.lld ld.mold -- go test -timeout 30m ./...

lint:
	@unformatted=$$(gofmt -l bisect cmd fixtures scripts toolchain); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	scripts/with-tools golangci-lint -- golangci-lint run

bench: build
	scripts/with-tools nvcc cmake ninja ld.lld -- go run ./scripts/bench $(PARTS)
