package testenv

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// A Suite is the tests of one package, with a folder for what they share.
type Suite struct {
	dir string
	// builds maps a project's files and script to its *build.
	builds sync.Map
}

type build struct {
	once sync.Once
	// dir stays empty if the build fails.
	dir string
}

// Run runs the tests for TestMain, with an environment in which real compilers and archivers waste less time.
func (s *Suite) Run(m *testing.M) (status int) {
	var err error
	if s.dir, err = os.MkdirTemp("", "linkbisect-suite-"); err != nil {
		log.Print(err)
		return 1
	}
	defer os.RemoveAll(s.dir)
	if err := errors.Join(s.spareArchivers(), s.spareCompilers()); err != nil {
		log.Print(err)
		return 1
	}
	return m.Run()
}

// Built writes the files and runs the script, once for all the tests that ask, and returns a copy of the outcome.
// So nothing that the script makes may depend on the folder's path.
func (s *Suite) Built(t testing.TB, files map[string]string, script string) (dir string) {
	t.Helper()
	entry, _ := s.builds.LoadOrStore(fmt.Sprintf("%q %q", files, script), &build{})
	b := entry.(*build)
	b.once.Do(func() {
		dir, err := os.MkdirTemp(s.dir, "build-")
		if err != nil {
			t.Fatal(err)
		}
		Write(t, dir, files)
		Sh(t, dir, script)
		b.dir = dir
	})
	if b.dir == "" {
		t.Fatalf("this build has failed in another test: %s", script)
	}
	return Copy(t, b.dir)
}

// Variables names what Run sets beside PATH, for tests whose commands start with an empty environment.
var Variables = []string{toolchainVariable, includeVariable}

const toolchainVariable, includeVariable = "CMAKE_TOOLCHAIN_FILE", "CPLUS_INCLUDE_PATH"

// CMake looks for archivers beside the compiler, not on PATH. For Clang it takes LLVM's.
const toolchainFile = `if(NOT "${CMAKE_CXX_COMPILER}${CMAKE_HIP_COMPILER}" MATCHES clang)
  set(CMAKE_AR "${CMAKE_CURRENT_LIST_DIR}/bin/ar" CACHE FILEPATH "")
  set(CMAKE_RANLIB "${CMAKE_CURRENT_LIST_DIR}/bin/ranlib" CACHE FILEPATH "")
endif()
`

// spareArchivers puts copies of ar and ranlib first on PATH. Each loads every plugin in ../lib/bfd-plugins, where one
// release of LLVM costs several times what the archive does. The copies have only GCC's, so they index no LLVM bitcode.
func (s *Suite) spareArchivers() error {
	ar, _ := exec.LookPath("ar")
	plugins, _ := filepath.Glob("/usr/lib/bfd-plugins/LLVMgold*")
	if ar != "/usr/bin/ar" || len(plugins) == 0 {
		return nil
	}
	setUp := exec.Command("sh", "-ec", `mkdir -p bin lib/bfd-plugins
		cp /usr/bin/ar /usr/bin/ranlib bin
		ln -s /usr/lib/bfd-plugins/liblto_plugin.so lib/bfd-plugins`)
	setUp.Dir = s.dir
	if out, err := setUp.CombinedOutput(); err != nil {
		return fmt.Errorf("copying the archivers: %w: %s", err, out)
	}
	file := filepath.Join(s.dir, "toolchain.cmake")
	return errors.Join(
		os.WriteFile(file, []byte(toolchainFile), 0o644),
		os.Setenv(toolchainVariable, file),
		prepend("PATH", filepath.Join(s.dir, "bin")),
	)
}

// spareCompilers hides C++17's special functions, such as std::cyl_bessel_j, which no test calls. Every CUDA file gets
// them through <cmath>, nvcc parses them three times, and that is up to half of a small file's time.
func (s *Suite) spareCompilers() error {
	include := filepath.Join(s.dir, "include")
	return errors.Join(
		os.MkdirAll(filepath.Join(include, "bits"), 0o755),
		os.WriteFile(filepath.Join(include, "bits", "specfun.h"), nil, 0o644),
		prepend(includeVariable, include),
	)
}

// prepend adds a folder to a list such as PATH, in which an empty entry would mean the current folder.
func prepend(variable, dir string) error {
	if rest := os.Getenv(variable); rest != "" {
		dir += string(filepath.ListSeparator) + rest
	}
	return os.Setenv(variable, dir)
}
