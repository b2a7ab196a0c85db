package cmdline

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"
	"pgregory.net/rapid"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/toolchain/internal/bounded"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{
		"g++ -o app a.o -Wl,--start-group,-Map=x.map liba.a -Xlinker -T -Xlinker s.ld -Wl,--end-group -lm -L. -static",
		"env -C d -u X A=1 ccache ld.lld --push-state --whole-archive a.a --pop-state --start-lib b.o --end-lib " +
			"--plugin-opt=cache-dir=c -oapp",
		"nvcc -dlink -arch=sm_80 -Xnvlink -use-host-info,-v --time t.csv --keep -la,b a.o --output-file=d.o " +
			"-fdevice-time-trace -",
		"nvlink --arch sm_80 --register-link-binaries=r.c a.o", "ar qc lib.a d.o", "mold -run gcc -c a.c",
		"cmake -E env fatbinary --create=f --image3=file=c",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		bounded.Run(t, func() {
			c := link.Command{Args: strings.Split(line, " "), Dir: "/build"}
			Describe(c, func(string) ([]byte, error) { return nil, fs.ErrNotExist })
			DryRunSteps(line)
			l := Parse(Unwrap(c))
			l.Inputs()
			quote.Command(l.Render(l.Items, "/scratch", "out").Args...)
			if !filepath.IsAbs(l.Output()) {
				t.Fatalf("the output is %q", l.Output())
			}
		})
	})
}

func TestARenderedLinkKeepsItsInputsAndWritesOnlyToItsFolder(t *testing.T) {
	pieces := map[string][]string{
		"g++": {"a.o", "lib/b.a", "-lm", "-l z", "-L lib", "-o app", "-oapp", "-Wl,-o,app", "-Wl,-Map,m", "-Wl,-Map=m",
			"-Xlinker -Map -Xlinker m", "-MF d", "-Wl,--whole-archive,c.a", "-T s.ld", "-O2"},
		"ld": {"a.o", "b.a", "-lc", "-o app", "--output=app", "-Map m", "--dependency-file=d",
			"--start-lib", "--end-lib", "-z now", "--plugin-opt=cache-dir=c"},
		"nvcc": {"a.o", "b.a", "-la,b", "-dlink", "-o d.o", "--output-file=d.o", "--time t", "-odir x",
			"-Xnvlink -v,-Werror", "-arch sm_80"},
	}
	rapid.Check(t, func(t *rapid.T) {
		program := rapid.SampledFrom([]string{"g++", "ld", "nvcc"}).Draw(t, "program")
		chosen := rapid.SliceOf(rapid.SampledFrom(pieces[program])).Draw(t, "pieces")
		args := strings.Fields(program + " " + strings.Join(chosen, " "))
		before := Parse(link.Command{Args: args, Dir: "/build"})
		after := Parse(before.Render(before.Items, "/scratch", "out"))
		if !slices.Equal(after.Inputs(), before.Inputs()) || !slices.Equal(after.Values("-l"), before.Values("-l")) {
			t.Fatalf("the inputs of %q", after.Command.Args)
		}
		for _, item := range after.Items {
			if (item.Role == Output || item.Role == SideOutput) && !strings.HasPrefix(item.Value, "/scratch") {
				t.Fatalf("%q writes %s", after.Command.Args, item.Value)
			}
		}
	})
}

func TestAShellReadsQuotedWordsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[ -~\n\té]*`), 1, -1).Draw(t, "words")
		if got, err := shell.Fields(quote.Command(words...), nil); err != nil || !slices.Equal(got, words) {
			t.Fatalf("%s came back as %q, %v", quote.Command(words...), got, err)
		}
	})
}

func TestThreadsFollowTheLinkerAndItsOptions(t *testing.T) {
	for command, want := range map[string]int{
		"gcc a.o": 1, "gcc -flto a.o": 1, "gcc -flto=auto a.o": 16, "gcc -flto=3 a.o": 3, "gcc -fuse-ld=lld a.o": 16,
		"gcc -fuse-ld=lld -Wl,--threads=4 a.o": 4, "ld.lld a.o": 16, "mold --no-threads a.o": 1,
		"nvcc -dlink a.o": 1, "nvcc -dlink --threads 2 a.o": 2, "nvcc -dlink -t 0 a.o": 16,
	} {
		if got := Parse(link.Command{Args: strings.Fields(command)}).Threads("", 16); got != want {
			t.Errorf("%s starts %d threads, want %d", command, got, want)
		}
	}
}

func TestOnlyPlainLinksAreKnownToWriteNothingElse(t *testing.T) {
	for flags, want := range map[string]string{
		"-O2 -g -DX=keep -std=c++17 -flto=auto -Wl,--gc-sections,-z,now,-rpath,/x -Wl,-Map=x.map -fuse-ld=gold": "",
		"-Wl,--Ma=x.map": "--Ma=x.map", "-save-temps": "-save-temps", "-Wa,-al=x.lst": "-Wa,-al=x.lst",
		"-fdump-ipa-all": "-fdump-ipa-all", "-specs=own": "-specs=own",
	} {
		if got := UnknownWriter(link.Command{Args: strings.Fields("gcc a.o -o app " + flags)}); got != want {
			t.Errorf("of %s it names %q, want %q", flags, got, want)
		}
	}
}

func TestADryRunHasNoThreads(t *testing.T) {
	for _, option := range []string{"-t0", "-t4", "-t 2", "--threads=0", "--threads 2"} {
		line := Parse(link.Command{Args: strings.Fields("nvcc a.o " + option), Dir: "/"})
		got := line.Spell(DryRun(line.Items), "/out").Args
		if slices.ContainsFunc(got, func(arg string) bool { return strings.Contains(arg, "-t") || arg == "2" }) {
			t.Errorf("with %s the dry run is %q", option, got)
		}
	}
}
