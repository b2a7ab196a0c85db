package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/fixtures"
	"github.com/linkbisect/linkbisect/internal/fix"
	"github.com/linkbisect/linkbisect/internal/lists"
)

// fix runs with no flags, through an overlay and then with user namespaces refused.
func (b *bench) fix() error {
	return eachStep(b, []string{"headline", "kernels"}, func(name string) error {
		build, err := b.fixProject(name)
		if err != nil {
			return err
		}
		refuser := filepath.Join(work, "old-kernel")
		if _, err := b.shell(`gcc cmd/linkbisect/testdata/old-kernel/old.c -o "$1"`, refuser); err != nil {
			return err
		}
		if err := b.fixRow(name, "overlay", build, ""); err != nil {
			return err
		}
		return b.fixRow(name, "copy", build, refuser+" -n")
	})
}

func (b *bench) fixRow(name, view, build, prefix string) error {
	out := runDir("fix-" + name + "-" + view)
	elapsed, err := b.shell(`rm -rf "$1"; $2 bin/linkbisect fix "$3" --target app --out "$1"`, out, prefix, build)
	if err != nil {
		return err
	}
	var found fix.Findings
	data, err := os.ReadFile(filepath.Join(out, "fix.json"))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &found); err != nil {
		return err
	}
	texts := func(outcome string) string {
		changes := lists.Where(found.Changes, func(c fix.Change) bool { return c.Outcome == outcome })
		return strings.Join(lists.Map(changes, func(c fix.Change) string { return c.Text }), "; ")
	}
	full := found.Relink.Before.Value
	b.addRow("%s | %s | %.1fs | %.2fs | %s | %s | %.1f | %.1f", name, view, full, found.Relink.After.Value,
		texts(fix.Kept), texts(fix.Offered), found.Spent.FullLinks, elapsed/full)
	return nil
}

// kernelsProject compiles its own code, as the generated projects do not. One library is PTX alone.
const kernelsProject = `mkdir -p "$1" && cd "$1"
kernels() {
  seq $2 | sed "s/.*/__global__ void $1_&(float *p) { for (int i = 0; i < 9; i++) p[i] = sinf(p[i] * &); } \
    void go_$1_&() { $1_&<<<1, 1>>>(0); }/" >$1.cu
}
kernels late 150; kernels tables 150
echo 'void go_late_1(), go_tables_1(); int main(int n, char **) { if (n > 9) go_late_1(), go_tables_1(); }' >main.cc
echo 'cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80)
project(kernels CXX CUDA)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
add_library(late STATIC late.cu)
set_property(TARGET late PROPERTY CUDA_ARCHITECTURES 80-virtual)
add_library(tables STATIC tables.cu)
add_executable(app main.cc)
target_link_libraries(app late tables)' >CMakeLists.txt
cmake -G Ninja -B build && ninja -C build`

func (b *bench) fixProject(name string) (build string, err error) {
	if name == "kernels" {
		_, err := b.shell(kernelsProject, projectDir(name))
		return filepath.Join(projectDir(name), "build"), err
	}
	p, err := b.project(name+"-1", fixtures.Spec{Scenario: name, Seed: 1})
	if err != nil {
		return "", err
	}
	return p.Build, nil
}
