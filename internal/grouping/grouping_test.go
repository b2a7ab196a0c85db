package grouping

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linkbisect/linkbisect/internal/testenv"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

func TestWhereAMemberLies(t *testing.T) {
	p := places{top: "/project/build", root: "/project", sources: capture.SourceMap{Files: map[string]string{
		"/project/build/lib/libsolver.a(lu.c.o)":      "/project/src/solver/lu.c",
		"/project/build/lib/libsolver.a(lu.c.o)#2":    "/project/src/solver/sparse/lu.c",
		"/project/build/lib/libio.a(unity_0_c.c.o)":   "/project/build/src/io/CMakeFiles/io.dir/Unity/unity_0_c.c",
		"/project/build/lib/libsibling.a(shared.c.o)": "/common/shared.c",
	}}}
	for key, want := range map[string]string{
		"lib/libsolver.a(lu.c.o)":                          "src/solver/lu.c",
		"lib/libsolver.a(lu.c.o)#2":                        "src/solver/sparse/lu.c",
		"lib/libio.a(unity_0_c.c.o)":                       "src/io/unity_0_c.c",
		"lib/libsibling.a(shared.c.o)":                     "../common/shared.c",
		"net/libnet.a(socket.c.o)#3":                       "net/socket.c",
		"app/CMakeFiles/app.dir/ui/main.c.o":               "app/ui/main.c",
		"obj/device/reduce.o":                              "obj/device/reduce",
		"/cache/bazel-out/k8-opt/bin/a/b/_objs/x/y.o":      "a/b/y",
		"bazel-out/k8-opt/bin/external/zlib/libz.a(zip.o)": "external/zlib/zip",
	} {
		if got := p.of(survey.Library{}, survey.Member{Key: key}); got != want {
			t.Errorf("%s lies at %s, want %s", key, got, want)
		}
	}
	sin := survey.Member{Key: "/usr/lib/libm.a(sin.o)"}
	if got := p.of(survey.Library{Prebuilt: true}, sin); got != "/usr/lib/sin" {
		t.Errorf("a system library lies at %s", got)
	}
}

func TestTheFolderAroundSeveral(t *testing.T) {
	for folders, want := range map[string]string{
		"src/a src/a/b": "src/a", "src/ab src/a": "src", "a b": ".", "/usr/lib /opt": "/", "src /opt": severalFolders,
	} {
		if got := (&Grouping{}).around(strings.Fields(folders)); got != want {
			t.Errorf("%s: got %s, want %s", folders, got, want)
		}
	}
}

const codeOwners = `# The last rule that matches counts.
*            @acme/core
/cpp/src/io/ @acme/io dev@example.com # and a comment
*.cu         @acme/gpu/kernels
/cpp/vendor/
/cpp/old/    nobody-in-particular

/cpp/src/solver/ @acme/numerics
/cpp/src/solver/sparse/ @acme/sparse
`

func TestWhoOwnsAFile(t *testing.T) {
	fromWindows := "\ufeff" + strings.ReplaceAll(codeOwners, "\n", "\r\n")
	for form, content := range map[string]string{"clean": codeOwners, "from Windows": fromWindows} {
		repository := t.TempDir()
		if err := os.Mkdir(filepath.Join(repository, ".github"), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(repository, ".github", "CODEOWNERS"), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		o, err := readOwners("", filepath.Join(repository, "cpp"))
		if err != nil {
			t.Fatal(err)
		}
		for path, want := range map[string]string{
			"main.c": "@acme/core", "src/io/read.c": "@acme/io dev@example.com", "src/io/read.cu": "@acme/gpu/kernels",
			"vendor/zip.c": nobody, "old/x.c": "@acme/core",
			"src/solver/lu.c": "@acme/numerics", "src/solver/sparse/lu.c": "@acme/sparse",
			"../python/x.c": "@acme/core", "../../x.c": outside, "/usr/lib/sin": outside,
		} {
			if got := o.of(path); got != want {
				t.Errorf("%s: %s belongs to %s, want %s", form, path, got, want)
			}
		}
		if len(o.warnings) != 1 || !strings.HasSuffix(o.warnings[0], "passed over: 6.") {
			t.Errorf("%s: warnings %q", form, o.warnings)
		}
	}
}

func TestEachHostsOwnRules(t *testing.T) {
	const teams = "[Teams]\n/solver/ @numerics\n/mesh/ @geometry\n"
	for _, c := range []struct{ folder, rules, path, want string }{
		{".gitlab", teams + "[Audit]\n* @auditors", "solver/lu.c", "@auditors @numerics"},
		{".", teams + "[Audit]\n* @auditors\n[teams]\n/solver/ @later", "solver/lu.c", "@auditors @later"},
		{".gitlab", "^[Solvers][2] @numerics\n/solver/\n/solver/sparse/ @sparse", "solver/lu.c", "@numerics"},
		{".gitlab", "* @all\nsolver/core/ @numerics", "engine/solver/core/f.c", "@numerics"},
		{".github", "* @all\nsolver/core/ @numerics", "engine/solver/core/f.c", "@all"},
		{".gitlab", "* @all\n/solver @numerics", "solver/lu.c", "@all"},
		{".github", "* @all\n/solver @numerics", "solver/lu.c", "@numerics"},
		{".github", "* @all\n/solver/* @numerics", "solver/sparse/lu.c", "@all"},
		{".gitlab", "* @all\n/mesh[0-9]/ @geometry", "mesh2/f.c", "@geometry"},
		{".github", "* @all\n/mesh[0-9]/ @geometry", "mesh2/f.c", "@all"},
		{".gitlab", "* @all\n!/vendor/\n/vendor/zip/ @zip", "vendor/zip/f.c", nobody},
		{".github", "* @all\n!/vendor/", "vendor/f.c", "@all"},
		{".gitlab", "* @all\n/render/ @graphics until spring", "render/f.c", "@graphics"},
		{".github", "* @all\n/render/ @graphics until spring", "render/f.c", "@all"},
		{".github", "* @all\n/größe+{x}\\ y/ @sizes", "größe+{x} y/f.c", "@sizes"},
		{".gitlab", "* @all\n/größe+{x}\\ y/ @sizes", "größe+{x} y/f.c", "@sizes"},
	} {
		repository := t.TempDir()
		testenv.Sh(t, repository, "mkdir -p .git "+c.folder)
		testenv.Write(t, repository, map[string]string{filepath.Join(c.folder, "CODEOWNERS"): c.rules})
		o, err := readOwners("", repository)
		if err != nil {
			t.Fatal(err)
		}
		if got := o.of(c.path); got != c.want {
			t.Errorf("by %q in %s, %s belongs to %s, want %s", c.rules, c.folder, c.path, got, c.want)
		}
	}
}

func TestAnEndlessFileOfOwnersIsRefused(t *testing.T) {
	if _, err := readOwners("/dev/zero", t.TempDir()); err == nil || !strings.Contains(err.Error(), "over 16 MiB") {
		t.Errorf("the error is %v", err)
	}
}
