package toolchain_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	top := t.TempDir()
	dir := filepath.Join(top, "büild dir")
	testenv.Sh(t, top, "mv "+hostProject(t)+" 'büild dir'")
	const link = "gcc main.o liba.a libb.a -o app"
	const enter = "cd 'büild dir'\n"
	clean, err := capture(t, dir, link)
	if err != nil {
		t.Fatal(err)
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte(enter + link))
	_ = w.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(enter + link + "\r\n")
	saved, _ := json.MarshalIndent(clean, "", "\t")
	for name, text := range map[string]string{
		"CRLF and a mark": "\ufeffcd 'büild dir'\r\ngcc main.o \\\r\n  liba.a libb.a \\ \r\n  -o app\r\n",
		"UTF-16":          wide,
		"gzip":            zipped.String(),
		"colour":          enter + "\x1b[32m[12/400]\x1b[0m " + link + "\x1b[K\n",
		"CI timestamps": "2026-03-01T10:00:00.1234567Z " + enter +
			"2026-03-01T10:00:01.5Z gcc main.o \\\n" +
			"2026-03-01T10:00:01.5Z liba.a libb.a -o app\n",
		"set -x": "+ " + enter + "++ " + link,
		"prompt": "$ " + enter + "$ " + link + " # the link\n",
		"script": "#!/bin/sh\nset -e\n\n# it's a comment \\\nCC=gcc\n" +
			"LIBS=\"liba.a\n libb.a\"\nNOW=$(date)\n" + enter +
			"$CC -c main.c `pkg-config --cflags x`\n$CC main.o ${LIBS} -o app >log 2>&1\n",
		"array and glob": enter + "libs=(\n  lib[ab].a\n)\ngcc main.o \"${libs[@]}\" -o app",
		"ninja": "ninja: Entering directory `büild dir'\n[1/3] gcc -c main.c -o main.o\n" +
			"main.c:1: warning: can't (really) do that\n[2/3] : && ar qc liba.a a.o && :\n" +
			"FAILED: app\n: && gcc main.o -o app && :\n" +
			"collect2: error: ld returned 1 exit status\n[3/3] : && " + link + " && :\n",
		"make": "make[1]: Entering directory '" + dir + "'\nmake[2]: Entering directory '/'\n" +
			"gcc version 12 (Debian)\nmake[2]: Leaving directory '/'\n" + link +
			"\nmake[1]: Leaving directory '" + dir + "'\n",
		"bazel -s": "SUBCOMMAND: # //:app [action 'Linking app']\n(cd '" + dir +
			"' && \\\n  exec env - \\\n    SECRET=1 \\\n  " + link + ")\n",
		"pushd and cd -": enter + "pushd ..; cd /; popd\ncd /\ncd -\n" + link,
		"libtool":        enter + "libtool: link: " + link,
		"own capture":    "\ufeff" + strings.ReplaceAll(string(saved), "\n", "\r\n"),
	} {
		got, err := capture(t, top, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if name == "bazel -s" {
			equal(
				t,
				"the environment under env -",
				got.Host.Env,
				[]string{"LANG=", "LC_ALL=", "LC_CTYPE=", "LC_COLLATE="},
			)
			got.Host.Env = nil
		}
		equal(t, name, got, clean)
	}
}

func TestBadFilesNameTheirLine(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	dir := hostProject(t)
	testenv.Write(t, dir, map[string]string{"loop.rsp": "main.o @loop.rsp"})
	before := testenv.Snapshot(t, dir)
	for text, saying := range map[string][]string{
		"gcc -c main.c\ntouch ran": {
			"commands.txt", "no link command", "ninja -v",
		},
		"\ngcc main.o $(touch ran; echo liba.a) -o app": {"commands.txt:2", "command substitution"},
		"LIBS=`touch ran`\n\ngcc main.o $LIBS -o app":   {"commands.txt:1", "command substitution"},
		"cd $(dirname $0)\ngcc main.o -o app":           {"commands.txt:1", "command substitution"},
		"\n\ngcc main.o \"liba.a":                       {"commands.txt:3", "cut off"},
		"gcc main.o liba.a \\":                          {"commands.txt:1", "cut off"},
		"[3/3] : && gcc main.o -o app liba.a":           {"commands.txt:1", "cut off"},
		"\ngcc main.o -o app liba.a libb": {
			"commands.txt:2", "libb does not exist", "cut off",
		},
		"\ngcc @gone.rsp -o app": {
			"commands.txt:2", "gone.rsp is gone", "keeprsp",
		},
		"gcc @loop.rsp -o app":                 {"commands.txt:1", "includes itself"},
		"gcc main.c liba.a -o app":             {"commands.txt:1", "compiles sources"},
		"gcc main.o -o one\ngcc main.o -o two": {"2 links", "--target one", "--target two"},
		"\n":                                   {"is empty"},
		`{"format": "1"}`:                      {"field format holds a string"},
		"// mine\n{\n\"format\": 1}":           {"commands.txt:1", "not valid JSON"},
		`{"format": 2, "host": {"args": 1}}`:   {"format 2", "Upgrade"},
		"{\"format\": 1,\n\"host\": ":          {"commands.txt:2", "not valid JSON"},
		`{"format": 1, "host": {"args": ["touch", "ran"], "dir": "."}}`: {"not a link"},
	} {
		t.Run(text, func(t *testing.T) {
			_, err := capture(t, dir, text)
			refuses(t, err, saying...)
		})
	}
	equal(t, "the folder", testenv.Snapshot(t, dir), before)
}

func TestNinjaGraphsAreReadWithoutNinja(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc", "ninja")
	dir := hostProject(t)
	testenv.Write(t, dir, map[string]string{
		"rules.ninja": "cc = gcc\nrule link\n  command = touch pre-build && $cc @$out.rsp $flags -o $out\n" +
			"  rspfile = $out.rsp\n  rspfile_content = $in_newline $libs\n",
		"build.ninja": "include rules.ninja\n# a comment\nb = libb\n" +
			"build app | app.map: link main.o $\n    | liba.a || libb.a\n" +
			"  libs = liba.a ${b}.a libpart.so\n  flags = '-Wl,-rpath,$$ORIGIN'\n" +
			"build libpart.so: link unused.o\n  flags = -shared\nbuild my$ tool: link spare.o\n  flags = -shared\n",
	})
	source := toolchain.Source{Name: dir, Target: "app"}
	_, err := toolchain.Capture(t.Context(), source)
	refuses(t, err, "libpart.so does not exist", "ninja -C "+dir+" app")
	log := testenv.Sh(t, dir, "ninja libpart.so && ninja -v app && test ! -e app.rsp")
	want := []string{"main.o", "liba.a", "libb.a", "libpart.so", "-Wl,-rpath,$ORIGIN", "-o", "app"}
	source.Target = ""
	l, err := toolchain.Capture(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "the only sensible link", l.Host.Args[1:], want)
	if l, err = capture(t, dir, log); err != nil {
		t.Fatal(err)
	}
	equal(t, "the link of a log whose response file is gone", l.Host.Args[1:], want)
	testenv.Sh(t, dir, `ninja 'my tool' && printf '0\t9000\t1\tmy tool\t0\n' >>.ninja_log`)
	_, err = toolchain.Capture(t.Context(), source)
	refuses(t, err, "3 links", "--target:\n  --target 'my tool'   (last took 9.00s)")
}
