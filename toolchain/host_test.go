package toolchain_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

const plainMembers = "a.o b.o main.o"

// Each form must load the members that its plain equivalent does, link in every subset, and
// leave the folder as it was.
func TestHostLinkForms(t *testing.T) {
	t.Parallel()
	const withSpare = "a.o b.o main.o spare.o"
	forms := []struct{ name, setUp, command, members, tool string }{
		{name: "plain", command: "gcc main.o liba.a libb.a libunused.a -o app"},
		{name: "-L", command: "gcc main.o -L . -la -l b -o app"},
		{
			name:    "LIBRARY_PATH",
			setUp:   "mkdir far && mv lib[ab].a far",
			command: "LIBRARY_PATH=$PWD/far gcc main.o -la -lb -o app",
		},
		{name: "-l:", command: "gcc main.o -L. -l:liba.a -l:libb.a -o app"},
		{
			name:    "-static, scripts and empty archives",
			setUp:   "gcc -shared spare.o -o liba.so",
			command: "gcc main.o -L. -la -lb -lm -ldl -static -o app",
		},
		{
			name:    "-Bstatic",
			setUp:   "gcc -shared spare.o -o liba.so",
			command: "gcc main.o -L. -Wl,-Bstatic -la -lb -Wl,-Bdynamic -lm -lc -o app",
		},
		{
			name:    "--push-state",
			command: "gcc main.o -Wl,--push-state,--whole-archive liba.a -Wl,--pop-state libb.a libunused.a -o app",
			members: withSpare,
		},
		{
			name:    "--whole-archive",
			command: "gcc main.o -Wl,--whole-archive,liba.a,--no-whole-archive libb.a libunused.a -o app",
			members: withSpare,
		},
		{
			name:    ".lo in -whole-archive",
			setUp:   "mv liba.a liba.lo",
			command: "gcc main.o -Wl,-whole-archive liba.lo -Wl,-no-whole-archive libb.a -o app",
			members: withSpare,
		},
		{
			name: "-Xlinker",
			command: "gcc main.o -Xlinker -rpath -Xlinker libunused.a -Xlinker " +
				"liba.a libb.a '-Wl,-rpath,$ORIGIN/x' -o app",
		},
		{name: "a linker's -E and -S", command: "gcc main.o -Xlinker -E -Xlinker -S liba.a libb.a -o app"},
		{name: "group", command: "gcc main.o '-Wl,-(' libb.a liba.a -pthread -lm '-Wl,-)' -o app"},
		{name: "-u", command: "gcc -u spare main.o liba.a libb.a -o app", members: withSpare},
		{
			name:    "--defsym",
			command: "gcc main.o -Wl,--defsym=other=spare,-u,spare liba.a libb.a -o app",
			members: withSpare,
		},
		{
			name:    "--wrap",
			setUp:   "echo 'int __real_b(void); int __wrap_b(void) { return __real_b(); }' | gcc -c -xc - -o wrap.o",
			command: "gcc main.o wrap.o -Wl,--wrap=b liba.a libb.a -o app", members: plainMembers + " wrap.o",
		},
		{
			name:    "version script",
			setUp:   "echo '{ global: main; local: *; };' >v.map",
			command: "gcc -shared -z defs main.o liba.a libb.a -Wl,--version-script,v.map -o libapp.so",
		},
		{
			name:    "-T",
			setUp:   "echo 'SECTIONS { .x : { QUAD(b) } } INSERT AFTER .text;' >x.ld",
			command: "gcc main.o liba.a libb.a -T x.ld -o app",
		},
		{
			name:    "script as input",
			setUp:   "echo 'SECTIONS { .nvFatBinSegment : { *(.nvFatBinSegment) } }' >fatbin.ld",
			command: "gcc main.o fatbin.ld liba.a libb.a -o app",
		},
		{name: "ld", command: "ld -shared -rpath x -L . main.o -la libb.a -o libapp.so"},
		{
			name:    "one archive by many paths",
			setUp:   "ln -s liba.a alias.a",
			command: "gcc main.o libb.a liba.a ./liba.a $PWD/liba.a alias.a libb.a -o app",
		},
		{
			name:    "two archives of one name",
			setUp:   "mkdir x y && mv liba.a x/lib.a && mv libb.a y/lib.a",
			command: "gcc main.o x/lib.a y/lib.a -o app",
		},
		{
			name:    "two members of one name",
			setUp:   "mkdir x && cp spare.o x/a.o && rm liba.a && ar qcs liba.a x/a.o a.o",
			command: "gcc main.o liba.a libb.a -o app",
		},
		{
			name:    "long member name",
			setUp:   "mv a.o 'a (very long) name é.o' && rm liba.a && ar rcs liba.a a\\ *.o spare.o",
			command: "gcc main.o liba.a libb.a -o app", members: "a (very long) name é.o b.o main.o",
		},
		{
			name: "64-bit index",
			setUp: "rm liba.a && SYM64_THRESHOLD=1 $(clang -print-prog-name=llvm-ar) rcs liba.a a.o spare.o && " +
				"grep -q SYM64 liba.a",
			command: "gcc main.o liba.a libb.a -o app",
			tool:    "clang",
		},
		{
			name:    "no index",
			setUp:   "rm libb.a && ar rcS libb.a b.o",
			command: "gcc main.o liba.a -Wl,--whole-archive libb.a -Wl,--no-whole-archive -o app",
		},
		{
			name: "nested response files",
			setUp: `mv libb.a "lib b.a" && echo "'main.o' @inner.rsp" >outer.rsp
				echo '"liba.a" lib\ b.a' >inner.rsp`,
			command: "gcc @outer.rsp -o app",
		},
		{
			name:    "-Wl,@",
			setUp:   `printf '%s\n' -o app main.o liba.a libb.a >app-2.params`,
			command: "PWD=/proc/self/cwd gcc -Wl,@app-2.params",
		},
		{
			name: "side outputs",
			command: "gcc main.o liba.a libb.a -save-temps -Wl,-Map,app.map " +
				"-Wl,--dependency-file=app.d -Wl,--out-implib,app.lib -oapp",
		},
		{
			name: "lld's side outputs",
			command: "gcc -fuse-ld=lld main.o liba.a libb.a " +
				"-Wl,--reproduce=r.tar,--thinlto-cache-dir=cache,--why-extract=why,-Map=m -o app",
			tool: "ld.lld",
		},
		{name: "env", command: "env -u X A=b gcc main.o liba.a libb.a -o app"},
		{name: "cmake -E env", command: ": && cmake -E env A=b gcc main.o liba.a libb.a -o app && touch post-build"},
		{name: "caches", command: "sccache ccache gcc main.o liba.a libb.a -o app"},
		{name: "gfortran", command: "gfortran -J . main.o liba.a libb.a -o app", tool: "gfortran"},
		{name: "Cray's name", setUp: "ln -s $(command -v gcc) ftn", command: "./ftn main.o liba.a libb.a -o app"},
		{name: "--output", setUp: "touch app", command: "gcc main.o liba.a libb.a --output app"},
		{name: "a value of an unlisted option", command: "gcc main.o -Wl,--spare-dynamic-tags,5 liba.a libb.a -o app"},
		{name: "partial link", command: "ld -r main.o liba.a libb.a -o core.o"},
		{name: "partial link by the driver", command: "gcc -r main.o liba.a libb.a -o core.o"},
		{name: "thin archive of archives", setUp: "ar rcsT all.a liba.a libb.a", command: "gcc main.o all.a -o app"},
		{
			name:    "the same under gold",
			setUp:   "ar rcsT all.a liba.a libb.a",
			command: "gcc -fuse-ld=gold main.o all.a -o app",
			tool:    "ld.gold",
		},
		{
			name:    "paths that are not UTF-8",
			setUp:   "mkdir d\xe9 && mv liba.a d\xe9/caf\xe9.a && mv libb.a d\xe9",
			command: "gcc main.o d\xe9/caf\xe9.a -Ld\xe9 -lb -o app",
		},
		{name: "mpicxx", command: "mpicxx main.o liba.a libb.a -o app", tool: "mpicxx"},
		{
			name:    "crosstool script",
			setUp:   `printf '#!/bin/sh\nexec gcc "$@"\n' >cc_wrapper.sh && chmod +x cc_wrapper.sh`,
			command: "./cc_wrapper.sh main.o liba.a libb.a -o app",
		},
	}
	if testing.Short() {
		// Each takes a dozen links, and the commonest come first.
		forms = forms[:8]
	}
	for _, f := range forms {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, strings.Fields("gcc "+f.tool)...)
			dir := hostProject(t)
			testenv.Sh(t, dir, f.setUp)
			before := testenv.Snapshot(t, dir)
			phases := surveyText(t, dir, f.command)
			if f.members == "" {
				f.members = plainMembers
			}
			equal(t, "phases", len(phases), 1)
			equal(t, "loaded members", loaded(phases[link.Host]), f.members)
			linkEach(t, phases[link.Host])
			equal(t, "the folder", testenv.Snapshot(t, dir), before)
		})
	}
}

func TestEveryLinkerTellsWhatItLoads(t *testing.T) {
	t.Parallel()
	forms := []struct{ name, setUp, inputs string }{
		{"archives", "", "liba.a libb.a libunused.a"},
		{
			"thin archives",
			"mkdir thin && ar rcsT thin/liba.a a.o spare.o && ar rcsT thin/libb.a b.o",
			"thin/liba.a thin/libb.a",
		},
		{
			"two members of one name",
			"mkdir x && cp spare.o x/a.o && rm liba.a && ar qcs liba.a x/a.o a.o",
			"liba.a libb.a",
		},
		{"start-lib", "", "-Wl,--start-lib a.o spare.o -Wl,--end-lib -Wl,--start-lib b.o -Wl,--end-lib"},
		{"gc-sections", "", "-Wl,--gc-sections -s liba.a libb.a libunused.a"},
		{"LTO", "gcc -O1 -flto -c a.c spare.c && rm liba.a && gcc-ar rcs liba.a a.o spare.o", "-flto liba.a libb.a"},
	}
	for linker, name := range map[string]string{"bfd": "GNU ld", "gold": "gold", "lld": "lld", "mold": "mold"} {
		for _, f := range forms {
			// GNU ld has no --start-lib, and lld cannot run GCC's plugin.
			if linker+f.name == "bfdstart-lib" || linker+f.name == "lldLTO" {
				continue
			}
			t.Run(linker+"/"+f.name, func(t *testing.T) {
				t.Parallel()
				testenv.Need(t, "gcc", "ld."+linker)
				dir := hostProject(t)
				testenv.Sh(t, dir, f.setUp)
				host := surveyText(t, dir, "gcc -fuse-ld="+linker+" main.o "+f.inputs+" -o app")[link.Host]
				if tool := host.Describe().Tool; !strings.HasPrefix(tool, name+" ") {
					t.Errorf("the tool is %q, want %s", tool, name)
				}
				equal(t, "loaded members", loaded(host), plainMembers)
				d := host.Describe()
				equal(t, "used libraries", len(slices.DeleteFunc(d.Libraries[:d.Used()], isSystems)), 3)
				// Without roots, --gc-sections would throw a lone library's table away.
				trials := linkEach(t, host)
				if f.name == "gc-sections" && trials["libb.a"].OutputBytes < trials["none"].OutputBytes+190000 {
					t.Errorf("libb.a alone wrote %d bytes, without its live table", trials["libb.a"].OutputBytes)
				}
			})
		}
	}
}

func TestThinLTOMembersAreRead(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang", "ld.lld")
	dir := hostProject(t)
	testenv.Sh(t, dir, `clang -O1 -fPIC -flto=thin -c a.c spare.c b.c
		rm lib[ab].a
		ar=$(clang -print-prog-name=llvm-ar)
		$ar rcs liba.a a.o spare.o
		$ar rcs libb.a b.o`)
	host := surveyText(t, dir, "clang -flto=thin -fuse-ld=lld main.o liba.a libb.a -o app")[link.Host]
	equal(t, "loaded members", loaded(host), plainMembers)
	equal(t, "mode", host.Describe().Mode, "LTO")
	linkEach(t, host)
}

func TestTheSurveyKnowsWhatPullsInWhat(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	d := surveyText(t, hostProject(t), "gcc main.o liba.a libb.a libunused.a -o app")[link.Host].Describe()
	var names []string
	for _, lib := range slices.DeleteFunc(slices.Clone(d.Libraries), isSystems) {
		names = append(names, lib.Name)
	}
	equal(t, "libraries", names, []string{"main.o", "liba.a", "libb.a", "libunused.a"})
	equal(t, "used", slices.IndexFunc(d.Libraries, isSystems), 3)
	equal(t, "the first unused", d.Libraries[d.Used()].Name, "libunused.a")
	equal(t, "what pulls in liba.a", d.Libraries[1].Members[0].From.Symbol, "a")
	equal(t, "what goes with liba.a", d.Libraries[1].ExclusiveDeps[0].Members, []string{"b.o"})
	equal(t, "what goes with libb.a", len(d.Libraries[2].ExclusiveDeps), 0)
}

func TestADeviceLinkThatCannotBeSplitIsNamed(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	dir := hostProject(t)
	for command, want := range map[string]bool{
		"missing-clang++ --offload-link":                 true,
		"missing-hipcc -fgpu-rdc --hip-link":             true,
		"nvc++ -cuda":                                    true,
		"nvc++ -mp=gpu":                                  true,
		"missing-clang++ -fopenmp --offload-arch=gfx90a": true,
		"missing-clang++ --hip-link":                     false,
		"clang++":                                        false,
	} {
		l, err := capture(t, dir, command+" main.o liba.a libb.a -o app")
		if err != nil {
			t.Fatal(err)
		}
		equal(t, command, noted(l, "runs a device link"), want)
	}
}

func TestDamagedInputsAreRefused(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	for damage, saying := range map[string]string{
		"truncate -s -700 libb.a":                                           "cut short",
		"head -c 99 /dev/zero >libb.a":                                      "neither an archive",
		"printf xxxxxxxx | dd of=libb.a bs=1 seek=58 conv=notrunc":          "header",
		"truncate -s 300 b.o && rm libb.a && ar qcS libb.a b.o 2>/dev/null": "member b.o",
		"rm libb.a && ar rcsT libb.a b.o && rm b.o":                         "member b.o",
	} {
		dir := hostProject(t)
		testenv.Sh(t, dir, damage)
		l, err := capture(t, dir, "gcc main.o liba.a libb.a -o app")
		if err == nil {
			_, err = toolchain.Open(t.Context(), l, toolchain.Options{Scratch: t.TempDir()})
		}
		refuses(t, err, "libb.a", saying, "Rebuild")
	}
}

// An asking executor keeps what its last task asked for.
type asking struct {
	toolchain.Pool
	task proc.Task
	job  proc.Job
}

func (a *asking) Run(ctx context.Context, tasks []proc.Task, done func(int, proc.Result) error) error {
	a.task = tasks[0]
	tasks[0].Stage = func() (_ proc.Job, err error) {
		a.job, err = a.task.Stage()
		return a.job, err
	}
	return a.Pool.Run(ctx, tasks, done)
}

func TestATrialHasLimitsThatNobodySet(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	l, err := capture(t, hostProject(t), "gcc main.o liba.a libb.a -o app")
	if err != nil {
		t.Fatal(err)
	}
	executor := &asking{}
	p := surveyOn(t, l, executor)[link.Host]
	err = p.Link(t.Context(), []bisect.Request{{Purpose: bisect.Control}}, func(bisect.Trial) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	isSized := executor.task.Seconds == p.Observation.Seconds && executor.task.Memory >= p.Observation.PeakBytes
	if executor.job.Timeout < 10*time.Minute || !isSized {
		t.Errorf("a timeout of %v, and %+v, after the survey %+v",
			executor.job.Timeout, executor.task, p.Observation.Measurement)
	}
}
