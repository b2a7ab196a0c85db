package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyThisMachinesAbandonedFoldersAreSwept(t *testing.T) {
	parent := t.TempDir()
	live, remove, err := Make(parent)
	if err != nil {
		t.Fatal(err)
	}
	defer remove()
	stays := map[string]bool{prefix + "1": false, prefix + "2": false, prefix + "3": true, prefix + "notes": true}
	stays[filepath.Base(live)] = true
	for suffix, host := range map[string]string{"1": hostname(), "2": "", "3": "not-" + hostname(), "notes": ""} {
		dir := filepath.Join(parent, prefix+suffix)
		err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, owner), []byte(host), 0o600))
		if err != nil {
			t.Fatal(err)
		}
	}
	sweep(parent)
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(parent, name)); (err == nil) != want {
			t.Errorf("%s: %v, and it should stay: %v", name, err, want)
		}
	}
}
