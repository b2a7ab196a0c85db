package toolchain_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain"
)

// buildProgram compiles a program of two archives into a new folder.
func buildProgram() (dir string) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	build := exec.Command("sh", "-ec", `
		echo 'int solve(void); int main(void) { return solve(); }' | cc -c -xc - -o main.o
		echo 'int solve(void) { return 0; }' | cc -c -xc - -o solve.o
		echo 'int plot(void) { return 0; }' | cc -c -xc - -o plot.o
		ar rcs libsolver.a solve.o
		ar rcs libplots.a plot.o`)
	build.Dir = dir
	if err := build.Run(); err != nil {
		log.Fatal(err)
	}
	return dir
}

// A link is captured and surveyed, and then an experiment runs trials of it.
func Example() {
	ctx, dir := context.Background(), buildProgram()
	defer os.RemoveAll(dir)
	scratch, err := os.MkdirTemp("", "scratch")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)

	command := []string{"cc", "main.o", "libsolver.a", "libplots.a", "-o", "app"}
	link, err := toolchain.Capture(ctx, toolchain.Source{Command: command, Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	workbench, err := toolchain.Open(ctx, link, toolchain.Options{Scratch: scratch, Executor: toolchain.Pool{}})
	if err != nil {
		log.Fatal(err)
	}
	for _, name := range workbench.Phases() {
		observation, err := workbench.Survey(ctx, name)
		if err != nil {
			log.Fatal(err)
		}
		phase, err := workbench.Pin(name, observation)
		if err != nil {
			log.Fatal(err)
		}
		experiment := bisect.Experiment{Problem: phase.Problem(), Linker: phase, Budget: 4}
		answer, err := experiment.Run(ctx)
		if err != nil {
			log.Fatal(err)
		}
		// The libraries of which something is loaded come first, and each has a share.
		for u, library := range phase.Describe().Libraries {
			if library.AddedBy == "" {
				fmt.Printf("%s link: %s has a share: %v\n", name, library.Name, u < len(answer.Shares))
			}
		}
	}
	// Output:
	// host link: main.o has a share: true
	// host link: libsolver.a has a share: true
	// host link: libplots.a has a share: false
}
