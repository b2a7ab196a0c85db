# nvcc, CMake, Ninja, lld and mold are taken from PATH; scripts/with-tools installs any that is missing.
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
DIST ?= dist
BIN ?= bin/linkbisect
BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags "-X main.version=$(VERSION)"
PLACE = install -D -m 644 /dev/stdin "$(DESTDIR)$(PREFIX)/share"
# With a fixed seed, a property test tries the same cases each time.
export RAPID_SEED ?= 1

.PHONY: build install dist demo test smoke lint fuzz bench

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

test:
	scripts/with-tools nvcc nvprune cmake ninja ld.lld ld.mold -- go test -parallel 4 -timeout 30m ./...

smoke:
	scripts/smoke

lint:
	@unformatted=$$(gofmt -l bisect cmd fixtures internal scripts toolchain); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	go vet ./...
	scripts/with-tools golangci-lint -- golangci-lint run

fuzz:
	scripts/fuzz $(TIME)

bench: build
	scripts/with-tools nvcc cmake ninja ld.lld -- go run ./scripts/bench $(PARTS)
