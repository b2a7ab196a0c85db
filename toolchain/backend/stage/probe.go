package stage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// A ProbeCache serves the search for the linker that a command runs. Each back end in turn asks the command's
// tools, and a question that another has asked is not run again.
type ProbeCache struct {
	Command link.Command
	// Temp is a folder for the questions' files.
	Temp string

	answers map[string]proc.Result
}

// Ask runs a question.
func (q *ProbeCache) Ask(ctx context.Context, question link.Command) (proc.Result, error) {
	key := fmt.Sprintf("%q", question.Args)
	if answer, asked := q.answers[key]; asked {
		return answer, nil
	}
	answer, err := proc.Ask(ctx, question, q.Temp)
	if err != nil {
		return answer, err
	}
	if q.answers == nil {
		q.answers = map[string]proc.Result{}
	}
	q.answers[key] = answer
	return answer, nil
}

var searchLine = regexp.MustCompile(`(?m)^libraries: =?(.*)$`)

// DriverSearchPath reads the folders for -l from what a driver prints for -print-search-dirs.
func DriverSearchPath(output string) []string {
	if m := searchLine.FindStringSubmatch(output); m != nil {
		return filepath.SplitList(m[1])
	}
	return nil
}

// SearchPath lists the folders of a command's -L options and some more, as absolute paths.
func SearchPath(line *cmdline.Line, more ...string) (folders []string) {
	for _, dir := range append(line.Values("-L", "-library-path"), more...) {
		folders = append(folders, line.Command.Abs(dir))
	}
	return folders
}

// InputPath is the file that an item of a command names, or "". search lists the folders in which -l looks.
func InputPath(item cmdline.Item, c link.Command, search []string) string {
	switch item.Role {
	case cmdline.Path:
		return c.Abs(item.Value)
	case cmdline.Search:
		return cmdline.Find(item, c, search)
	}
	return ""
}

// WriteEmpty writes an object with nothing in it. Some drivers run no linker without one.
func WriteEmpty(path string) (cmdline.Item, error) {
	return cmdline.Input(path), os.WriteFile(path, object.Stub(object.Native(), nil), 0o644)
}

// DeviceTools matches the command lines of the programs that link or compile device code on behalf of a compiler
// driver: GCC's, SYCL's, nvc++'s, CUDA's and clang's. It is a proc.Watch's pattern.
const DeviceTools = `^(?:[^\x00]*/)?(?:mkoffload|` +
	`sycl-post-link|llvm-link|llvm-spirv|llvm-foreach|spirv-to-ir-wrapper|file-table-tform|ocloc|opencl-aot|` +
	`nvdd|pgnvd|nvlink|ptxas|fatbinary|clang-nvlink-wrapper|clang-offload-\w+)\x00|` +
	`\x00-plugin-opt=mcpu=gfx|\x00--target=(?:amdgcn|nvptx)`
