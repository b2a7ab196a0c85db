package timeline

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/fault"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A bazelProfile is a Chrome trace, as bazel build --profile writes it.
type bazelProfile struct {
	Events []struct {
		Category string  `json:"cat"`
		Name     string  `json:"name"`
		Start    float64 `json:"ts"`
		Duration float64 `json:"dur"`
		Output   string  `json:"out"`
		Args     struct {
			Mnemonic string `json:"mnemonic"`
			Target   string `json:"target"`
		} `json:"args"`
	} `json:"traceEvents"`
}

func (p *bazelProfile) timeline(name string) (*Timeline, error) {
	t := &Timeline{profile: name}
	for _, e := range p.Events {
		if e.Category != "action processing" {
			continue
		}
		verb, output, _ := strings.Cut(e.Name, " ")
		step := link.Step{Kind: link.Other, Output: output, Target: e.Args.Target}
		step.Start, step.Seconds = e.Start/1e6, max(e.Duration, 0)/1e6
		switch mnemonic := e.Args.Mnemonic + " " + verb; {
		case strings.Contains(mnemonic, "DeviceLink") || strings.HasPrefix(e.Name, "Device linking") ||
			isBareDeviceLink(mnemonic, output):
			step.Kind = link.DeviceLink
		case strings.Contains(mnemonic, "Compil") || strings.Contains(mnemonic, "LtoBackend"):
			step.Kind = link.Compile
		case strings.Contains(mnemonic, "Link") && !slices.Contains([]string{".a", ".lo"}, filepath.Ext(output)):
			step.Kind = link.HostLink
		}
		t.Steps = append(t.Steps, step)
	}
	if len(t.Steps) == 0 {
		const remedy = "Build again after a change, with --profile=FILE."
		return nil, fault.Input(name, "the profile holds no action: nothing had to be built", remedy)
	}
	if !slices.ContainsFunc(t.Steps, func(s link.Step) bool { return s.Target != "" }) {
		const note = "Build with --experimental_profile_include_target_label to have each link's label named."
		t.Notes = append(t.Notes, note)
	}
	t.rebase()
	return t, nil
}

// isBareDeviceLink knows the steps of rules_cuda under Clang: nvlink, fatbinary, and the compile
// of the source that embeds their output.
func isBareDeviceLink(mnemonic, output string) bool {
	return strings.Contains(mnemonic, "nvlink") || strings.Contains(mnemonic, "fatbinary") ||
		strings.Contains(output, "/_dlink/") || strings.Contains(output, "/_dlink_pic/")
}
