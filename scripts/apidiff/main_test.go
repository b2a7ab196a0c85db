package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// module has one public type, which is an alias of one in an internal package.
func module(t *testing.T, internal, source string) string {
	t.Helper()
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":                          {Data: []byte("module example.test/m\ngo 1.26")},
		"internal/" + internal + "/it.go": {Data: []byte("package it\n" + source)},
		"m.go":                            {Data: []byte(`package m; import it "example.test/m/internal/` + internal + `"; type Thing = it.Thing`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestABreakBehindAnAliasIsSeenAndAMoveIsNone(t *testing.T) {
	old := module(t, "old", `type Part int; type Thing struct{ Kept, Lost int; Own Part }; func (Thing) Do(int) {}`)
	now := module(t, "moved", `type Thing struct{ Kept, Added int }; func (Thing) Do(string) {}`)
	found, err := breaks(old, now)
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(found)
	if len(found) != 2 || !strings.Contains(found[0], "Thing.Do: changed") || !strings.Contains(found[1], "Thing.Lost: removed") {
		t.Errorf("the breaks are %q", found)
	}
}
