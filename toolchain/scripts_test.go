package toolchain_test

import (
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
)

const (
	wantedLink = "gcc main.o liba.a libb.a -o app"
	otherLink  = "gcc main.o -o app"
)

func TestAScriptIsFollowedAsAShellWould(t *testing.T) {
	t.Parallel()
	dir := hostProject(t)
	testenv.Write(t, dir, map[string]string{
		"vars.sh":  "LIBS=\"liba.a libb.a\"\r\nlink() { gcc main.o \"$@\" -o app; }\r\n",
		"sub/keep": "",
	})
	// Each script comes with what its note must say, or with "" where nothing was guessed.
	for script, note := range map[string]string{
		". ./vars.sh\ngcc main.o $LIBS -o app": "",
		"source vars.sh\nlink $LIBS":           "",
		"LIBS=\nfor l in a b\ndo\n  LIBS=\"$LIBS lib$l.a\"\ndone\n" +
			"gcc main.o $LIBS -o app": "",
		"LIBS=\nfor l in a x b c; do\n[ $l = x ] && continue\n[[ $l == c* ]] && break\n" +
			"LIBS+=\" lib$l.a\"\ndone\ngcc main.o $LIBS -o app": "",
		"set -- a b\nL=\nwhile [ $# -gt 0 ]; do L=\"$L lib$1.a\"; shift; done\n" +
			"gcc main.o $L -o app": "",
		wantedLink + " || " + otherLink:                                                                 "",
		wantedLink + " ||\n" + otherLink:                                                                "",
		wantedLink + "\nif [ -n \"$NOPE\" ]; then\n" + otherLink + "\nfi":                               "",
		"M=b\nif [ $M = a ]; then\n" + otherLink + "\nelif false; then :\nelse\n" + wantedLink + "\nfi": "",
		"M=all\ncase $M in\n  a*) L='liba.a libb.a' ;;\n  *) L= ;;\nesac\ngcc main.o $L -o app":         "",
		wantedLink + "\nf() {\n" + otherLink + "\n}":                                                    "",
		wantedLink + "\nfunction f\n{\n" + otherLink + "\n}":                                            "",
		"L=libb.a\nf() {\n local L=x\n cd $1\n}\n(f sub)\nf .\ngcc main.o liba.a $L -o app":             "",
		wantedLink + "\ncat >notes <<EOF\n" + otherLink + "\nEOF":                                       "",
		"bash <<-'END'\n\t" + wantedLink + "\n\tEND":                                                    "",
		wantedLink + "\nexit 0\n" + otherLink:                                                           "",
		"(\ncd sub\n)\n" + wantedLink:                                                                   "",
		"if ! " + wantedLink + "; then\n  exit 1\nfi":                                                   "",
		"C='" + wantedLink + "'\neval \"$C\"":                                                           "",
		"${NOPE:-gcc} main.o liba.a libb.a -o app":                                                      "",
		"2026-05-01T10:00:00.1Z 01O gcc main.o liba.a lib\n2026-05-01T10:00:00.2Z 01O+b.a -o app":       "",

		"gcc main.o liba.a libb.a $NOPE -o app":                                   "commands.txt:1: $NOPE is not set",
		"gcc main.o liba.a libb.a \"$@\" -o app":                                  "$@ is not set",
		"L=libb.a\nif [ -n \"$NOPE\" ]; then L=; fi\ngcc main.o liba.a $L -o app": "commands.txt:2: $NOPE is not set",
		"L=\nif command -v x; then L=libb.a; fi\ngcc main.o liba.a $L -o app":     "command was taken to succeed",
		"L=libb.a\n./has-feature || L=\ngcc main.o liba.a $L -o app":              "has-feature was taken to succeed",
		"if [ \"$(uname)\" = Linux ]; then\n" + wantedLink + "\nfi":               "cannot be decided",
		"if [ ! -f main.o ]; then\n" + wantedLink + "\nfi":                        "would not run now",
		". ./gone.sh\n" + wantedLink:                                              "sourced here could not be read",
		"cd \"$NOPE/nowhere\"\n" + wantedLink:                                     "/nowhere does not exist",
		"ls | xargs " + wantedLink:                                                "xargs adds arguments",
		"#!/bin/sh\nif true; then\n" + wantedLink:                                 "not valid shell",
	} {
		l, err := capture(t, dir, script)
		if err != nil {
			t.Errorf("%v for:\n%s", err, script)
			continue
		}
		notes := strings.Join(l.Notes, "\n")
		got := "gcc " + strings.Join(l.Host.Args[1:], " ")
		if got != wantedLink || l.Host.Dir != dir || !strings.Contains(notes, note) || (note == "") != (notes == "") {
			t.Errorf("got %q in %s with the notes %q, want a note of %q, for:\n%s",
				got, l.Host.Dir, notes, note, script)
		}
	}
}

func TestALinkOfWhatOnlyRunningWouldTellIsRefused(t *testing.T) {
	t.Parallel()
	dir := hostProject(t)
	for _, script := range []string{
		"while read l; do L=\"$L $l\"; done <list\ngcc main.o $L -o app",
		"for l in $(ls); do L=\"$L $l\"; done\ngcc main.o $L -o app",
	} {
		_, err := capture(t, dir, script)
		refuses(t, err, "commands.txt:1", "capture --watch")
	}
}

func TestAFileOverTheLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Sh(t, dir, "truncate -s 3G big.log")
	_, err := toolchain.Capture(t.Context(), toolchain.Source{Name: dir + "/big.log"})
	refuses(t, err, "over 2 GiB")
}
