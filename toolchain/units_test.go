package toolchain_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// keys lists those of a phase's loaded members, but for the system's.
func keys(p *toolchain.Phase) (all []string) {
	for _, lib := range p.Describe().Libraries {
		for _, m := range lib.Members {
			if !filepath.IsAbs(m.Key) {
				all = append(all, m.Key)
			}
		}
	}
	return slices.Sorted(slices.Values(all))
}

// twoFolders has a library and a loose object in each of two folders. libtwins.a holds two members of one name.
func twoFolders(t *testing.T, padding int) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{
		"app/main.c": "int first(void), second(void), log(void); " +
			"int main(void) { return first() + second() + log(); }",
		"app/tool.c":       "int second(void); int main(void) { return second(); }",
		"app/log.c":        "int log(void) { return 0; }",
		"core/first/it.c":  "int first(void) { return 0; }",
		"core/second/it.c": "int table(void); int second(void) { return table(); }",
		"core/table.c":     fmt.Sprintf("const char bytes[%d] = {1}; int table(void) { return bytes[1]; }", padding),
	})
	testenv.Sh(t, dir, `for c in $(find . -name '*.c'); do gcc -w -c $c -o ${c%.c}.o; done
		ar qcs core/libtwins.a core/first/it.o core/second/it.o && ar rcs app/liblog.a app/log.o`)
	return dir
}

const linkOfTwoFolders = "gcc app/main.o core/table.o core/libtwins.a app/liblog.a -o program"

func TestAMembersKeyIsTheSameInEveryLinkAndBuild(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	dir := twoFolders(t, 10)
	want := []string{
		"app/liblog.a(log.o)",
		"app/main.o",
		"core/libtwins.a(it.o)",
		"core/libtwins.a(it.o)#2",
		"core/table.o",
	}
	equal(t, "the keys", keys(surveyText(t, dir, linkOfTwoFolders)[link.Host]), want)
	equal(t, "the keys in another build", keys(surveyText(t, twoFolders(t, 5000), linkOfTwoFolders)[link.Host]), want)
	tool := surveyText(t, dir, "gcc ./app/tool.o "+dir+"/core/table.o -Lcore -ltwins -o tool")[link.Host]
	equal(t, "the keys in another link", keys(tool), []string{"app/tool.o", "core/libtwins.a(it.o)#2", "core/table.o"})
}

func TestASavedSurveyPosesTheSameProblem(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.Need(t, "gcc")
	// Each library of a long chain has all later ones as exclusive dependencies.
	const chain = 25
	dir := t.TempDir()
	testenv.Sh(t, dir, fmt.Sprintf(`
		echo 'int f1(); int main() { return f1(); } int f%d() { return 0; }' | gcc -c -xc - -o main.o
		for i in $(seq %d); do
			echo ".globl f$i; f$i: .quad f$((i+1)); .weak copy; copy: .byte 0" | as --noexecstack -o $i.o
			ar rcs lib$i.a $i.o
		done`, chain+1, chain))
	command := "gcc -no-pie main.o -o app"
	for i := range chain {
		command += fmt.Sprintf(" lib%d.a", i+1)
	}
	host := surveyText(t, dir, command)[link.Host]
	data, err := json.Marshal(host.Describe())
	var saved survey.Description
	if err := errors.Join(err, json.Unmarshal(data, &saved)); err != nil {
		t.Fatal(err)
	}
	want, got := host.Problem(), toolchain.Pose(&saved, host.Observation)
	want.Inside, got.Inside = nil, nil
	equal(t, "the problem", got, want)
	first := slices.IndexFunc(saved.Libraries, func(l survey.Library) bool { return l.Name == "lib1.a" })
	equal(t, "the first's exclusive dependencies", len(got.ExclusiveDeps[first]), chain-1)
	equal(t, "the libraries that hold a copy", len(got.Terms[0].Groups[0].Units), chain)
}
