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
	stays := map[string]bool{filepath.Base(live): true, prefix + "1": false, prefix + "2": false, prefix + "3": true, prefix + "notes": true}
	for name, host := range map[string]string{prefix + "1": hostname(), prefix + "2": "", prefix + "3": "not-" + hostname(), prefix + "notes": ""} {
		dir := filepath.Join(parent, name)
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, owner), []byte(host), 0o600)); err != nil {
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
