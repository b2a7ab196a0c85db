package device

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/fatbin"
	"github.com/linkbisect/linkbisect/toolchain/internal/inventory"
	"github.com/linkbisect/linkbisect/toolchain/internal/phase"
)

// Stage writes each device link with the picked members and the glue.
func (l *Link) Stage(dir, shared string, picks []phase.Pick) (phase.Staged, error) {
	picked := phase.Picked(picks)
	return l.stageEach(dir, func(s *step, out string) ([]cmdline.Item, error) {
		var items []cmdline.Item
		placed := map[*inventory.File]bool{}
		for i, item := range s.line.Items {
			file := s.inputs[i].File
			if file == nil {
				items = append(items, item)
				continue
			}
			members := slices.DeleteFunc(slices.Clone(file.Members), func(m *inventory.Member) bool { return !picked[m] })
			if placed[file] || len(members) == 0 {
				continue
			}
			placed[file] = true
			if slices.ContainsFunc(file.Members, func(m *inventory.Member) bool { return m.DeviceLink || (m.Device != nil && !picked[m]) }) {
				item = cmdline.Input(filepath.Join(out, "pinned", strconv.Itoa(i)+".a"))
				if err := inventory.WriteArchive(item.Value, members); err != nil {
					return nil, err
				}
			}
			items = append(items, item)
		}
		if len(picked) < len(l.unitOf) || len(s.members) == 0 || phase.Scope(picks) != phase.AllUnits {
			items = append(items, cmdline.Input(s.gluePath(shared, phase.Scope(picks))))
		}
		if s.line.Has("-kernels-used") {
			items = append(items, cmdline.Pass(cmdline.ToNvlink, "-kernels-used="+rootPrefix))
		} else if s.keepAll && !s.line.Has("-ignore-host-info", "-use-host-info") {
			items = append(items, cmdline.Pass(cmdline.ToNvlink, "-ignore-host-info"))
		}
		return items, nil
	})
}

// Verify checks that a trial linked every picked module, kept the kernels that the real
// link kept, and optimised as the real link does. nvlink can succeed having done none of it.
func (l *Link) Verify(staged phase.Staged, picks []phase.Pick, words string) error {
	picked := phase.Picked(picks)
	for i, s := range l.steps {
		out, err := readOutput(staged.Outputs[i])
		if err != nil {
			return err
		}
		if s.mode() == wholeLTO && strings.Contains(words, "not all objects") {
			return errors.New("the trial fell back to partial LTO")
		}
		present := make(map[string]bool, len(out.symbols))
		for _, symbol := range out.symbols {
			present[symbol.Name] = true
		}
		for _, m := range s.members {
			if !picked[m] {
				continue
			}
			if out.modules != nil && !out.modules[m.Device.Module] {
				return fmt.Errorf("nvlink left out %s", m.Name)
			}
			for _, symbol := range s.codes[m].Symbols {
				if out.symbols != nil && symbol.Class == fatbin.Kernel && symbol.Defined && !symbol.Local && !l.dead[symbol.Name] && !present[symbol.Name] {
					return fmt.Errorf("nvlink dropped the kernel %s of %s, which the real link keeps", symbol.Name, m.Name)
				}
			}
		}
	}
	return nil
}
