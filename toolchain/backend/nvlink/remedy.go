package nvlink

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
)

var (
	archOptions = []string{"-arch", "-gpu-architecture", "-code", "-gpu-code", "-gencode", "-generate-code"}
)

const slower = "kernels may run slower"

func gencode(arch, form string) cmdline.Item {
	_, number, _ := strings.Cut(arch, "_")
	return cmdline.Option("--generate-code=arch=compute_" + number + ",code=" + form + "_" + number)
}

// Remedies lists those that apply to this link, the likeliest first, since a small budget may not reach the last.
// Bare nvlink gets none: its steps' outputs feed
// commands that are not part of the phase.
func (l *Stage) Remedies(string) []stage.Remedy {
	if slices.ContainsFunc(l.steps, func(s *step) bool { return s.line.Program != cmdline.Nvcc }) {
		return nil
	}
	return slices.Concat(l.archRemedies(), l.ltoRemedies(), l.compressionRemedies(), l.pruningRemedies(), l.levelRemedies())
}

func (l *Stage) anyStep(holds func(s *step) bool) bool { return slices.ContainsFunc(l.steps, holds) }

// retarget returns the edit that drops one architecture, or leaves it as PTX.
func (l *Stage) retarget(arch string, virtual bool) func(int, []cmdline.Item) []cmdline.Item {
	return func(command int, items []cmdline.Item) []cmdline.Item {
		archs := l.steps[command].probe.Archs
		if !slices.Contains(archs, arch) || len(archs) == 1 {
			return items
		}
		var targets []cmdline.Item
		for _, a := range archs {
			if a != arch {
				targets = append(targets, gencode(a, "sm"))
			} else if virtual {
				targets = append(targets, gencode(a, "compute"))
			}
		}
		return stage.Removing(archOptions, targets...)(command, items)
	}
}

func (l *Stage) archRemedies() []stage.Remedy {
	var archs []string
	for _, s := range l.steps {
		if len(s.probe.Archs) > 1 {
			archs = append(archs, s.probe.Archs...)
		}
	}
	var remedies []stage.Remedy
	for _, arch := range slices.Compact(slices.Sorted(slices.Values(archs))) {
		remedies = append(remedies, stage.Remedy{
			Name: "drop " + arch, How: "remove its -gencode", Family: "arch", Edit: l.retarget(arch, false),
			Effect: stage.Changes, Caveat: "the program has no code for " + arch,
		})
		assembled := l.anyStep(func(s *step) bool {
			return slices.ContainsFunc(s.members, func(m *inventory.Member) bool { return slices.Contains(s.codes[m].assembledFor, arch) })
		})
		if virtual := strings.Replace(arch, "sm", "compute", 1); assembled {
			remedies = append(remedies, stage.Remedy{
				Name: virtual + " for " + arch, How: "code=" + virtual, Family: "arch", Edit: l.retarget(arch, true),
				Effect: stage.MovesWork,
				Caveat: "the driver must assemble and link this code when the program starts, and every library needs PTX",
			})
		}
	}
	if len(archs) > 0 && runtime.GOMAXPROCS(0) > 1 && !l.anyStep(func(s *step) bool { return s.line.Has("-t", "-threads") }) {
		remedies = append(remedies, stage.Remedy{
			Name: "--threads", How: "--threads=0", Edit: stage.Removing(nil, cmdline.Option("--threads=0")),
		})
	}
	return remedies
}

// compressionRemedies changes how the linked code is packed. nvcc writes that out as assembly text and
// compiles it, which for a large output takes longer than nvlink does.
func (l *Stage) compressionRemedies() []stage.Remedy {
	// Below this, packing and compiling take a few hundredths of a second.
	const minOutput = 256 << 10
	if l.observed.OutputBytes < minOutput {
		return nil
	}
	chosen := []string{"-compress-mode", "-no-compress"}
	all := cmdline.Option("-Xfatbin", "-compress-all")
	var remedies []stage.Remedy
	if !l.anyStep(func(s *step) bool { return strings.Contains(strings.Join(s.line.Command.Args, " "), "-compress-all") }) {
		remedies = append(remedies, stage.Remedy{
			Name: "fatbin compression", How: "-Xfatbin -compress-all", Family: "compression",
			Edit: stage.Removing([]string{"-no-compress"}, all),
		})
	}
	if !l.anyStep(func(s *step) bool {
		return !s.offers(compressMode) || slices.Contains(s.line.Values(chosen...), "balance")
	}) {
		balance := compressMode + "=balance"
		remedies = append(remedies, stage.Remedy{
			Name: "fatbin compression by zstd", How: "-Xfatbin -compress-all " + balance + "; needs a driver of CUDA 12.4",
			Family: "compression",
			Edit:   stage.Removing(chosen, all, cmdline.Option(balance)),
		})
	}
	return remedies
}

var ptxasLevel = regexp.MustCompile(`(?:ptxas|ptxas-options)[= ]\S*(?:-O|opt-level[= ])(\d)`)

// levelRemedies lowers the optimisation of the code that the link compiles.
func (l *Stage) levelRemedies() (remedies []stage.Remedy) {
	if !l.anyStep((*step).compiles) {
		return nil
	}
	lower := func(name, option string) {
		remedies = append(remedies, stage.Remedy{
			Name: name, How: "-Xnvlink " + option, Family: "level", Effect: stage.Changes, Caveat: slower,
			Edit: stage.Removing(nil, cmdline.Pass(cmdline.ToNvlink, option)),
		})
	}
	current := "3"
	if m := ptxasLevel.FindStringSubmatch(strings.Join(l.steps[0].line.Command.Args, " ")); m != nil {
		current = m[1]
	}
	// nvcc's own -Xptxas reaches the link's ptxas only under LTO.
	for _, level := range []string{"1", "0"} {
		if level < current {
			lower("ptxas -O"+level, "-Xptxas=-O"+level)
		}
	}
	if !l.anyStep(func(s *step) bool { return !s.lto || !s.offers(fastCompile) || s.line.Has("-Ofc", "-Ofast-compile") }) {
		lower("nvlink -Ofc=min", "-Ofc=min")
		lower("nvlink -Ofc=max", "-Ofc=max")
	}
	return remedies
}

// pruningRemedies has nvlink drop the kernels that no host code launches. That has been its
// default since CUDA 11.6, but one input without device code turns it off.
func (l *Stage) pruningRemedies() []stage.Remedy {
	if !l.anyStep(func(s *step) bool { return s.line.Has("-ignore-host-info") || s.probe.Version == "11.5" }) {
		return nil
	}
	return []stage.Remedy{{
		Name: "host-info pruning", How: "-Xnvlink -use-host-info", Effect: stage.Changes,
		Caveat: "drops kernels that no host code launches by name",
		Edit:   stage.Removing([]string{"-ignore-host-info"}, cmdline.Pass(cmdline.ToNvlink, "-use-host-info")),
	}}
}

func (l *Stage) ltoRemedies() []stage.Remedy {
	if l.pinned.Mode == "" {
		return nil
	}
	var remedies []stage.Remedy
	if !l.anyStep(func(s *step) bool { return s.line.Has("-split-compile", "-split-compile-extended") }) {
		remedies = append(remedies, stage.Remedy{
			Name: "-split-compile", How: "-split-compile=0", Family: "lto",
			Edit: stage.Removing(nil, cmdline.Option("-split-compile=0")),
		})
	}
	if l.pinned.Mode == wholeLTO {
		remedies = append(remedies, stage.Remedy{
			Name: "partial LTO", How: "link one more object, compiled without -dlto", Family: "lto", PlainGlue: true,
			Effect: stage.Changes, Caveat: slower,
		})
	}
	onlyIR := l.anyStep(func(s *step) bool {
		return slices.ContainsFunc(s.members, func(m *inventory.Member) bool { return !s.codes[m].readable })
	})
	if !onlyIR {
		remedies = append(remedies, stage.Remedy{Name: "no LTO", How: "remove -dlto", Family: "lto", Effect: stage.Changes, Caveat: slower,
			Edit: func(command int, items []cmdline.Item) []cmdline.Item {
				var targets []cmdline.Item
				for _, arch := range l.steps[command].probe.Archs {
					targets = append(targets, gencode(arch, "sm"))
				}
				return stage.Removing(slices.Concat(cmdline.DeviceLTO, archOptions), targets...)(command, items)
			}})
	}
	return remedies
}

// StageVariant stages the real link under remedies.
func (l *Stage) StageVariant(dir, shared string, remedies []stage.Remedy) (stage.Staged, error) {
	absent := map[*inventory.Library]bool{}
	var plain bool
	for _, r := range remedies {
		for _, u := range r.Without {
			absent[l.pinned.Used[u].Library] = true
		}
		plain = plain || r.PlainGlue
	}
	var extra []string
	staged, err := l.stageEach(dir, func(s *step, _ string) ([]cmdline.Item, error) {
		var items []cmdline.Item
		for i, item := range s.line.Items {
			if !absent[s.inputs[i].Library] {
				items = append(items, item)
			}
		}
		for scope, wanted := range []bool{plain, len(absent) > 0} {
			if stubs := s.stubsPath(shared, stage.NoLibraries+scope, nil); wanted {
				items, extra = addObject(items, stubs), append(extra, stubs)
			}
		}
		return stage.Apply(remedies, s.number, items), nil
	})
	staged.Extra = extra
	return staged, err
}
