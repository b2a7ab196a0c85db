package nvlink

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// StageSubset writes each device link with the picked members and the stub module.
func (l *Stage) StageSubset(dir, shared string, subset stage.Subset) (stage.Staged, error) {
	picked, scope := stage.Picked(subset.Picks), subset.Scope()
	return l.stageEach(dir, func(s *step, out string) ([]cmdline.Item, error) {
		var items []cmdline.Item
		placed := map[*inventory.File]bool{}
		for i, in := range s.inputs {
			item, file := in.Item, in.File
			if file == nil {
				items = append(items, item)
				continue
			}
			members := inventory.Among(file.Members, picked)
			if placed[file] || len(members) == 0 {
				continue
			}
			placed[file] = true
			unwanted := func(m *inventory.Member) bool {
				return m.DeviceLink || (!picked[m] && (m.Device != nil || subset.Ablated == survey.AblateUnloaded))
			}
			if slices.ContainsFunc(file.Members, unwanted) {
				item = cmdline.Input(filepath.Join(out, "pinned", strconv.Itoa(i)+".a"))
				if err := inventory.WriteArchive(item.Value, members); err != nil {
					return nil, err
				}
			}
			items = append(items, item)
		}
		if len(picked) < len(l.libraryOf) || len(s.members) == 0 || scope != stage.AllLibraries {
			items = addObject(items, s.stubsPath(shared, scope, subset.Repairs))
		}
		if s.hostOnly {
			// It stands for the inputs without device code, which the trial need not read.
			path := filepath.Join(out, "host-only.o")
			if err := os.WriteFile(path, object.Stub(s.machine, nil), 0o644); err != nil {
				return nil, err
			}
			items = addObject(items, path)
		}
		if s.line.Has("-kernels-used") {
			items = append(items, toNvlink("-kernels-used="+rootPrefix))
		} else if s.keepAll && !s.line.Has("-ignore-host-info", "-use-host-info") {
			items = append(items, toNvlink("-ignore-host-info"))
		}
		if s.lto && subset.Ablated == survey.AblateLTO {
			items = append(items, withoutLTO...)
		}
		return items, nil
	})
}

// addObject puts an object after the other inputs, so that their weak definitions win over its
// own. nvlink takes no object after the device runtime, so a path to that moves behind it.
func addObject(items []cmdline.Item, path string) []cmdline.Item {
	var others, runtime []cmdline.Item
	for _, item := range items {
		if isDeviceRuntime(item) {
			runtime = append(runtime, item)
		} else {
			others = append(others, item)
		}
	}
	return slices.Concat(others, []cmdline.Item{cmdline.Input(path)}, runtime)
}

func isDeviceRuntime(item cmdline.Item) bool {
	return item.Role == cmdline.Path && filepath.Base(item.Value) == "libcudadevrt.a"
}

// Verify checks that a trial linked every picked module, kept the kernels that the real
// link kept, and optimised as the real link does. nvlink can succeed having done none of it.
func (l *Stage) Verify(staged stage.Staged, picks []stage.Pick, output string) error {
	picked := stage.Picked(picks)
	for i, s := range l.steps {
		out, err := readOutput(staged.Outputs[i])
		if err != nil {
			return err
		}
		if s.mode() == fullLTO && strings.Contains(output, "not all objects") {
			return errors.New("the trial fell back to partial LTO")
		}
		for _, m := range inventory.Among(s.members, picked) {
			if out.modules != nil && !out.modules[m.Device.Module] {
				return fmt.Errorf("nvlink left out %s", m.Name)
			}
			if len(s.codes[m].byArch) != len(s.probe.Archs) {
				continue
			}
			for _, symbol := range s.codes[m].Symbols {
				isGlobalKernel := symbol.Class == fatbin.Kernel && symbol.Defined && !symbol.Local
				if isGlobalKernel && !l.dead[symbol.Name] && out.lacks(symbol.Name) {
					const dropped = "nvlink dropped the kernel %s of %s, which the real link keeps"
					return fmt.Errorf(dropped, symbol.Name, m.Name)
				}
			}
		}
	}
	return nil
}
