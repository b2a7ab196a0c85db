package link

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/text"
)

// needed lists the variables that change what a link does. Captures travel as CI
// artifacts, so no other variable is ever saved, whoever set it.
var needed = []string{
	"PATH", "PWD", "LIBRARY_PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
	"LDEMULATION", "GNUTARGET", "SOURCE_DATE_EPOCH", "ZERO_AR_DATE", "MOLD_JOBS",
	"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "NVCC_WRAPPER_DEFAULT_COMPILER",
	"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_BUILD_SYSROOT", "GCC_HOST_COMPILER_PATH",
	"ROCM_PATH", "HIP_PATH", "HIP_PLATFORM", "HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH", "HCC_AMDGPU_TARGET",
	"HIPCC_LINK_FLAGS_APPEND", "OMPI_CC", "OMPI_CXX", "OMPI_FC", "OMPI_LDFLAGS", "OMPI_LIBS",
	"MPICH_CC", "MPICH_CXX", "MPICH_FC", "I_MPI_CC", "I_MPI_CXX",
	// These change only how long it takes.
	"LANG", "LC_ALL", "LC_CTYPE", "LC_COLLATE", "LD_PRELOAD", "MOLD_PATH", "GLIBC_TUNABLES", "MALLOC_ARENA_MAX",
}

// NoLocale is the settings of a command that is run with an empty environment.
func NoLocale() []string { return []string{"LANG=", "LC_ALL=", "LC_CTYPE=", "LC_COLLATE="} }

// Variables lists the names of the variables that Needed keeps, sorted.
func Variables() []string { return slices.Sorted(slices.Values(needed)) }

// Needed keeps the settings that a link needs; of one name, the last.
func Needed(env []string) (kept []string) {
	for _, setting := range env {
		if name, _, _ := strings.Cut(setting, "="); slices.Contains(needed, name) {
			kept = slices.DeleteFunc(kept, func(s string) bool { return strings.HasPrefix(s, name+"=") })
			kept = append(kept, setting)
		}
	}
	return kept
}

// Getenv reads a variable as the command would see it.
func (c Command) Getenv(name string) string {
	for _, setting := range slices.Backward(c.Env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}

// Program finds the file that the command runs, on the command's own PATH.
func (c Command) Program() (string, error) {
	name := c.Args[0]
	if strings.ContainsRune(name, '/') {
		return exec.LookPath(c.Abs(name))
	}
	for _, dir := range filepath.SplitList(c.Getenv("PATH")) {
		if path, err := exec.LookPath(c.Abs(filepath.Join(dir, name))); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// rawCommand is a Command without its JSON methods.
type rawCommand Command

// Each returns the command with a change made to every one of its strings.
func (c Command) Each(change func(string) string) Command {
	c.Dir = change(c.Dir)
	c.Args, c.Env, c.Added = text.Each(change, c.Args), text.Each(change, c.Env), text.Each(change, c.Added)
	return c
}

// MarshalJSON keeps paths that are not UTF-8.
func (c Command) MarshalJSON() ([]byte, error) {
	return json.Marshal(rawCommand(c.Each(text.Protect)))
}

// UnmarshalJSON undoes MarshalJSON.
func (c *Command) UnmarshalJSON(data []byte) error {
	var raw rawCommand
	err := json.Unmarshal(data, &raw)
	*c = Command(raw).Each(text.Restore)
	return err
}

// Abs resolves a path as the command would.
func (c Command) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	// ".." must leave the folder that a symbolic link points to, as the kernel has it.
	dir := c.Dir
	if !filepath.IsLocal(path) {
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			dir = real
		}
	}
	return filepath.Join(dir, path)
}

// With returns the command with other arguments.
func (c Command) With(args ...string) Command {
	c.Args, c.Env = args, slices.Clone(c.Env)
	return c
}
