package toolchain_test

import (
	"testing"

	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// surveyHost returns the error of a survey.
func surveyHost(t *testing.T, dir, command string) error {
	t.Helper()
	l, err := capture(t, dir, command)
	if err != nil {
		t.Fatal(err)
	}
	bench, err := toolchain.Open(t.Context(), l, toolchain.Options{Scratch: t.TempDir(), Executor: toolchain.Pool{}})
	if err != nil {
		t.Fatal(err)
	}
	_, err = bench.Survey(t.Context(), link.Host)
	return err
}

func needLandlock(t *testing.T) {
	t.Helper()
	if _, err := kernel.LandlockGetABIVersion(); err != nil {
		t.Skip("this kernel has no Landlock")
	}
}

func TestAWriteIntoTheBuildTreeIsRefusedWithItsFlag(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	testenv.Need(t, "clang", "ld.lld")
	dir := hostProject(t)
	testenv.Sh(t, dir, "clang -flto=thin -c spare.c -o thin.o && gcc -flto -c spare.c -o slim.o && echo old >app")
	before := testenv.Snapshot(t, dir)
	for command, saying := range map[string][]string{
		"gcc -Wl,--Ma=x.map":             {dir + "/x.map", "--Ma=x.map"},
		"gcc -Wl,--outp=app":             {dir + "/app", "--outp=app"},
		"gcc -flto slim.o -Wa,-al=x.lst": {dir + "/x.lst", "-al=x.lst"},
		"clang -flto=thin -fuse-ld=lld thin.o -Wl,--plugin-opt=save-temps": {"thin.o", "save-temps"},
	} {
		t.Run(command, func(t *testing.T) {
			err := surveyHost(t, dir, command+" main.o liba.a libb.a -o app")
			refuses(t, err, append(saying, "LINKBISECT_WRITABLE")...)
		})
	}
	equal(t, "the build tree", testenv.Snapshot(t, dir), before)
}
