// Apidiff fails if a program written against a release would no longer compile:
//
//	go run ./scripts/apidiff COMMIT
//
// It holds the public packages of this checkout against those of the commit, by golang.org/x/exp/apidiff.
package main

import (
	"fmt"
	"go/types"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./scripts/apidiff COMMIT")
	}
	if err := holdAgainst(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func holdAgainst(commit string) error {
	released, err := os.MkdirTemp("", "released")
	if err != nil {
		return err
	}
	defer os.RemoveAll(released)
	unpack := exec.Command("bash", "-c", `set -o pipefail; git archive "$1" | tar -xC "$2"`, "bash", commit, released)
	if words, err := unpack.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot unpack %s: %w\n%s", commit, err, words)
	}
	found, err := breaks(released, ".")
	if err != nil {
		return err
	}
	if len(found) > 0 {
		return fmt.Errorf("these changes break programs written against %s:\n%s", commit, strings.Join(found, "\n"))
	}
	fmt.Println("Every exported name of", commit, "still works.")
	return nil
}

// breaks lists the incompatible changes between the modules in two folders.
func breaks(oldDir, newDir string) (found []string, err error) {
	old, err := load(oldDir)
	if err != nil {
		return nil, err
	}
	now, err := load(newDir)
	if err != nil {
		return nil, err
	}
	for _, change := range apidiff.ModuleChanges(old, now).Changes {
		if !change.Compatible {
			found = append(found, change.Message)
		}
	}
	return found, nil
}

// load gives a module's public packages, flattened.
func load(dir string) (*apidiff.Module, error) {
	listed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName}, "./...")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, p := range listed {
		if p.Name != "main" && !isInternal(p.PkgPath) {
			paths = append(paths, p.PkgPath)
		}
	}
	mode := packages.NeedName | packages.NeedTypes | packages.NeedModule | packages.NeedImports
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: mode}, paths...)
	if err != nil {
		return nil, err
	}
	if len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		return nil, fmt.Errorf("the public packages in %s do not load", dir)
	}
	var public []*types.Package
	for _, p := range loaded {
		public = append(public, p.Types)
	}
	return &apidiff.Module{Path: loaded[0].Module.Path, Packages: flatten(public)}, nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }
