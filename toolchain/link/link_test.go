package link

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestACommandKeepsItsBytesInJSON(t *testing.T) {
	want := Command{Args: []string{"cc", "caf\xe9.o"}, Dir: "/\xff", Env: []string{"PATH=/\xfe"}}
	want.Added = []string{"\xfd"}
	data, err := json.Marshal(want)
	var got Command
	if err := errors.Join(err, json.Unmarshal(data, &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheLastSettingOfANeededVariableIsKept(t *testing.T) {
	got := Needed([]string{"PATH=/a", "HOME=/h", "MOLD_JOBS=1", "PATH=/b"})
	if diff := cmp.Diff([]string{"MOLD_JOBS=1", "PATH=/b"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestPathsAreResolvedAsTheKernelDoes(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	err = errors.Join(err, os.MkdirAll(root+"/real/build", 0o755), os.Symlink("real/build", root+"/b"))
	if err != nil {
		t.Fatal(err)
	}
	paths := map[string]string{"a.o": root + "/b/a.o", "../a.o": root + "/real/a.o", "/x/../a.o": "/a.o"}
	for path, want := range paths {
		if got := (Command{Dir: root + "/b"}).Abs(path); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestTheValuesOfMacrosAreNotSaved(t *testing.T) {
	for given, want := range map[string]string{
		`-DBUILT_BY="a b"`:             "-DBUILT_BY=[redacted]",
		"-D|ANY=x":                     "-D|ANY=[redacted]",
		"-Xcompiler=-DA=x,-fPIC,-DB=y": "-Xcompiler=-DA=[redacted],-fPIC,-DB=[redacted]",
		"--define-macro=A=x":           "--define-macro=A=[redacted]",
		"-DNDEBUG|-D_FORTIFY_SOURCE=2": "-DNDEBUG|-D_FORTIFY_SOURCE=2",
		"-Wl,--defsym=a=b|lib-Dx=y.a":  "-Wl,--defsym=a=b|lib-Dx=y.a",
	} {
		l := &Link{Host: &Command{Args: strings.Split(given, "|")}}
		if got := strings.Join(l.ForSaving().Host.Args, "|"); got != want || strings.Join(l.Host.Args, "|") != given {
			t.Errorf("%s is saved as %s, and the link itself has %q", given, got, l.Host.Args)
		}
	}
}
