package link

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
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

func TestOnlyCredentialsAreRedacted(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"CI_TOKEN", "abc123def456", "[redacted]"},
		{"MIRROR", "https://me:pw@example.org", "[redacted]"},
		{"SHORT_TOKEN", "a1", "a1"},
		{"KEY_FOLDER", "/etc/keys/", "/etc/keys/"},
		{"KEYBOARD", "layout-1234", "layout-1234"},
	} {
		t.Setenv(c.name, c.value)
		l := &Link{Host: &Command{Args: []string{"-D" + c.value}}}
		if got := l.Redacted().Host.Args[0]; got != "-D"+c.want || l.Host.Args[0] != "-D"+c.value {
			t.Errorf("%s is saved as %s, and the link itself has %s", c.name, got, l.Host.Args[0])
		}
	}
}

func TestAConcealedCredentialIsRevealedFromTheEnvironment(t *testing.T) {
	t.Setenv("CI_TOKEN", "abc123def456")
	hidden := Command{Args: []string{"-Dabc123def456"}}.Concealed()
	revealed, err := hidden.Revealed()
	if err != nil || hidden.Args[0] != "-D[redacted:CI_TOKEN]" || revealed.Args[0] != "-Dabc123def456" {
		t.Errorf("%q is revealed as %q, %v", hidden.Args, revealed.Args, err)
	}
	if _, err := (Command{Args: []string{"[redacted:NO_SUCH_TOKEN]"}}).Revealed(); err == nil {
		t.Error("a variable that is not set was revealed")
	}
}
