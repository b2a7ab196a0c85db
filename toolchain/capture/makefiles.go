package capture

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/linkbisect/linkbisect/internal/quote"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// fromMakefiles reads the link scripts that CMake's Makefile generator writes for each target.
func (s Source) fromMakefiles(dir string) (*found, error) {
	f := s.newFound(dir, dir)
	for _, folder := range targetFolders(dir) {
		for _, name := range []string{"dlink.txt", "link.txt"} {
			if path := filepath.Join(folder, name); text.Exists(path) {
				if _, err := f.addLinkScript(path, filepath.Dir(filepath.Dir(folder))); err != nil {
					return nil, err
				}
			}
		}
	}
	f.build = func(step link.Step) string { return quote.Command("cmake", "--build", dir, "--target", step.Target) }
	return f, nil
}

// targetFolders lists the folder that CMake keeps for each target.
func targetFolders(dir string) (folders []string) {
	// The list leaves out targets that have been removed, whose folders stay.
	list, _ := os.ReadFile(filepath.Join(dir, "CMakeFiles", "TargetDirectories.txt"))
	if strings.HasPrefix(string(list), dir+"/") {
		return strings.Split(strings.TrimSpace(string(list)), "\n")
	}
	// A folder that cannot be read is passed over, so the walk never fails.
	_ = filepath.WalkDir(dir+"/", func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && strings.HasSuffix(path, ".dir") {
			folders = append(folders, filepath.Clean(path))
			return filepath.SkipDir
		}
		return nil
	})
	return folders
}

// addLinkScript adds the commands of a link.txt, which CMake runs without a shell.
func (f *found) addLinkScript(path, dir string) ([]link.Command, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	target := TargetInPath(path)
	var commands []link.Command
	known := len(f.steps) + len(f.problems)
	for i, line := range strings.Split(string(data), "\n") {
		if args := cmdline.SplitResponse(line, true); len(args) > 0 {
			c := link.Command{Args: args, Dir: dir}
			commands = append(commands, c)
			f.add(c, fmt.Sprintf("%s:%d", path, i+1), target, cmdline.Context{Read: cmdline.FromDisk, Links: true})
		}
	}
	// A script with -o should have given a step. One without it runs an archiver, which need not be known.
	if strings.Contains(string(data), " -o") && len(f.steps)+len(f.problems) == known {
		f.problems = append(f.problems, notUnderstood(path, target))
	}
	return commands, nil
}
