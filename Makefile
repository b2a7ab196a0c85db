# nvcc, CMake, Ninja, lld and mold are taken from PATH; scripts/with-tools installs any that is missing.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
DIST ?= dist
BIN ?= bin/linkbisect
BUILD := go build -trimpath -buildvcs=false -ldflags "-X main.version=$(VERSION)"
PLACE = install -D -m 644 /dev/stdin "$(DESTDIR)$(PREFIX)/share"
# With a fixed seed, a property test tries the same cases each time.
export RAPID_SEED ?= 1
# Tests run the program as it is shipped, which is static.
export CGO_ENABLED = 0
# Many tests wait for a link that sleeps, so more run at once than there are cores. 'make lint' vets.
# Collecting garbage less often shortens the tests and the compiler.
TEST := env GOGC=400 go test -vet=off -parallel 4 -timeout 30m
TOOLS := scripts/with-tools nvcc nvprune cmake ninja ld.lld ld.mold --
# What 'make test' leaves to 'make test-long': loops over many seeds, and the slowest end-to-end tests of paths that
# others cover with CMake, Ninja and CUDA.
LONG := ^TestStatistics|^TestBazel$$|^TestEveryFormFor|^TestMeson$$|^TestTheWalkThrough|^TestCMakeWithMakefiles|HIPLinkNames|HIPLanguage|^TestScripts$$/^(offload|check-costs|fix-(all|bazel|commands|device|lto|meson|structure))$$
IMPORTS := go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}'

.PHONY: build install dist demo test-short test test-long smoke golden lint fuzz bench

build:
	$(BUILD) -o "$(BIN)" ./cmd/linkbisect

install: build
	install -D "$(BIN)" "$(DESTDIR)$(PREFIX)/bin/linkbisect"
	"$(BIN)" manual | $(PLACE)/man/man1/linkbisect.1
	"$(BIN)" completion bash | $(PLACE)/bash-completion/completions/linkbisect
	"$(BIN)" completion zsh | $(PLACE)/zsh/site-functions/_linkbisect
	"$(BIN)" completion fish | $(PLACE)/fish/vendor_completions.d/linkbisect.fish
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "$(PREFIX)/bin is not on PATH." ;; esac

dist:
	scripts/dist "$(VERSION)" "$(DIST)"

demo: build
	scripts/with-tools nvcc cmake ninja -- bin/linkbisect demo

test-short:
	$(TEST) -short ./...

# The slowest package goes first, so that the others run beside it.
test:
	$(TOOLS) $(TEST) -skip '$(LONG)' ./cmd/... ./...

test-long:
	$(TOOLS) $(TEST) -run '$(LONG)' -tags statistics ./cmd/... ./bisect/... ./internal/check ./internal/fix
	$(MAKE) smoke

smoke:
	scripts/smoke

golden:
	$(TEST) ./cmd/linkbisect -run Golden -update
	$(TEST) $$($(IMPORTS) ./bisect/... ./fixtures/... ./internal/... ./toolchain/... | \
		awk '/\[.*internal\/golden/ { print $$1 }') -update

lint:
	@! gofmt -l bisect cmd fixtures internal scripts toolchain | sed 's/^/gofmt would change /' | grep .
	go vet -tags statistics ./...
	scripts/with-tools golangci-lint -- env GOGC=400 golangci-lint run --build-tags statistics

fuzz:
	scripts/fuzz $(TIME)

bench: build
	scripts/with-tools nvcc cmake ninja ld.lld -- go run ./scripts/bench $(PARTS)
