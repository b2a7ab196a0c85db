package nvlink

import (
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

var archOptions = []string{"-arch", "-gpu-architecture", "-code", "-gpu-code", "-gencode", "-generate-code"}

func toNvlink(options ...string) cmdline.Item { return cmdline.Pass(cmdline.ToNvlink, options...) }

func gencode(arch, form string) cmdline.Item {
	_, number, _ := strings.Cut(arch, "_")
	return cmdline.Option("--generate-code=arch=compute_" + number + ",code=" + form + "_" + number)
}

// Remedies lists those that apply to this link, the likeliest first, since a small budget may not reach the last.
// Bare nvlink gets none: its steps' outputs feed commands that are not part of the phase.
func (l *Stage) Remedies(string) []stage.Remedy {
	if l.anyStep(func(s *step) bool { return s.line.Program != cmdline.Nvcc }) {
		return nil
	}
	return slices.Concat(
		l.archRemedies(), l.ltoRemedies(), l.compressionRemedies(), l.pruningRemedies(), l.levelRemedies())
}

// Variants lists the ways out of an LTO link that does not end.
func (l *Stage) Variants(shared string) (variants []stage.Variant) {
	for _, r := range l.Remedies(shared) {
		if l.observed.Failure != "" && (r.ID == change.PartialDeviceLTO || r.ID == change.NoDeviceLTO) {
			variants = append(variants, stage.NewVariant(survey.Shortcut, r.Name(), r))
		}
	}
	return variants
}

func (l *Stage) anyStep(holds func(s *step) bool) bool { return slices.ContainsFunc(l.steps, holds) }

// retarget returns the edit that drops one architecture, or leaves it as PTX.
func (l *Stage) retarget(arch string, virtual bool) stage.Edit {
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
		return stage.Replace(items, archOptions, targets...)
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
	for _, arch := range lists.SortedSet(archs) {
		drop := change.Change{ID: change.DropArchitectures, Archs: []string{arch}, Flags: "-gencode"}
		remedies = append(remedies, stage.Remedy{Change: drop, Edit: l.retarget(arch, false)})
		if l.anyStep(func(s *step) bool { return s.assemblesFor(arch) }) {
			virtual := strings.Replace(arch, "sm", "compute", 1)
			leave := change.Change{ID: change.LeavePTX, Archs: []string{arch}, Value: virtual}
			remedies = append(remedies, stage.Remedy{Change: leave, Edit: l.retarget(arch, true)})
		}
	}
	threaded := l.anyStep(func(s *step) bool { return s.line.Has("-t", "-threads") })
	if len(archs) > 0 && runtime.GOMAXPROCS(0) > 1 && !threaded {
		remedies = append(remedies, stage.NewRemedy(change.DeviceThreads, stage.Adding(cmdline.Option("--threads=0"))))
	}
	return remedies
}

func (s *step) assemblesFor(arch string) bool {
	return slices.ContainsFunc(s.members, func(m *inventory.Member) bool {
		return slices.Contains(s.codes[m].assembledFor, arch)
	})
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
	compressesAll := func(s *step) bool {
		return strings.Contains(strings.Join(s.line.Command.Args, " "), "-compress-all")
	}
	if !l.anyStep(compressesAll) {
		edit := stage.Removing([]string{"-no-compress"}, all)
		remedies = append(remedies, stage.NewRemedy(change.CompressFatbin, edit))
	}
	rulesOutZstd := func(s *step) bool {
		return !s.offers(compressMode) || slices.Contains(s.line.Values(chosen...), "balance")
	}
	if !l.anyStep(rulesOutZstd) {
		balance := cmdline.Option(compressMode + "=balance")
		remedies = append(remedies, stage.NewRemedy(change.CompressZstd, stage.Removing(chosen, all, balance)))
	}
	return remedies
}

var ptxasLevel = regexp.MustCompile(`(?:ptxas|ptxas-options)[= ]\S*(?:-O|opt-level[= ])(\d)`)

// levelRemedies lowers the optimisation of the code that the link compiles.
func (l *Stage) levelRemedies() (remedies []stage.Remedy) {
	if !l.anyStep((*step).compiles) {
		return nil
	}
	lower := func(id change.ID, option, level string) {
		edit := stage.Adding(toNvlink(option + level))
		remedies = append(remedies, stage.NewRemedy(id, edit).With(level))
	}
	current := "3"
	if m := ptxasLevel.FindStringSubmatch(strings.Join(l.steps[0].line.Command.Args, " ")); m != nil {
		current = m[1]
	}
	// nvcc's own -Xptxas reaches the link's ptxas only under LTO.
	for _, level := range []string{"1", "0"} {
		if level < current {
			lower(change.PtxasLevel, "-Xptxas=-O", level)
		}
	}
	rulesOutFastCompile := func(s *step) bool {
		return !s.lto || !s.offers(fastCompile) || s.line.Has("-Ofc", "-Ofast-compile")
	}
	if !l.anyStep(rulesOutFastCompile) {
		lower(change.FastCompile, "-Ofc=", "min")
		lower(change.FastCompile, "-Ofc=", "max")
	}
	return remedies
}

// pruningRemedies has nvlink drop the kernels that no host code launches. That has been its
// default since CUDA 11.6, but one input without device code turns it off.
func (l *Stage) pruningRemedies() []stage.Remedy {
	if !l.anyStep(func(s *step) bool { return s.line.Has("-ignore-host-info") || s.probe.Version == "11.5" }) {
		return nil
	}
	edit := stage.Removing([]string{"-ignore-host-info"}, toNvlink("-use-host-info"))
	return []stage.Remedy{stage.NewRemedy(change.HostInfoPruning, edit)}
}

func (l *Stage) ltoRemedies() (remedies []stage.Remedy) {
	if l.pinned.Mode == "" {
		return nil
	}
	if !l.anyStep(func(s *step) bool { return s.line.Has("-split-compile", "-split-compile-extended") }) {
		edit := stage.Adding(cmdline.Option("-split-compile=0"))
		remedies = append(remedies, stage.NewRemedy(change.SplitCompile, edit))
	}
	if l.pinned.Mode == fullLTO {
		// StageVariant adds the object.
		remedies = append(remedies, stage.NewRemedy(change.PartialDeviceLTO, nil))
	}
	onlyIR := l.anyStep(func(s *step) bool {
		return slices.ContainsFunc(s.members, func(m *inventory.Member) bool { return !s.codes[m].readable })
	})
	if !onlyIR {
		remedies = append(remedies, stage.NewRemedy(change.NoDeviceLTO, l.removeLTO))
	}
	return remedies
}

func (l *Stage) removeLTO(command int, items []cmdline.Item) []cmdline.Item {
	var targets []cmdline.Item
	for _, arch := range l.steps[command].probe.Archs {
		targets = append(targets, gencode(arch, "sm"))
	}
	return stage.Replace(items, slices.Concat(cmdline.DeviceLTO, archOptions), targets...)
}

// StageVariant stages the real link under remedies.
func (l *Stage) StageVariant(dir, shared string, remedies []stage.Remedy) (stage.Staged, error) {
	absent := l.pinned.Absent(remedies)
	// Each of these scopes adds its stub module.
	var scopes []int
	if slices.ContainsFunc(remedies, func(r stage.Remedy) bool { return r.ID == change.PartialDeviceLTO }) {
		scopes = append(scopes, stage.NoLibraries)
	}
	if len(absent) > 0 {
		scopes = append(scopes, stage.AllLibraries)
	}
	var extra []string
	staged, err := l.stageEach(dir, func(s *step, _ string) ([]cmdline.Item, error) {
		var items []cmdline.Item
		for _, in := range s.inputs {
			if !absent[in.Library] {
				items = append(items, in.Item)
			}
		}
		for _, scope := range scopes {
			stubs := s.stubsPath(shared, scope, nil)
			items = addObject(items, stubs)
			extra = append(extra, stubs)
		}
		return stage.Apply(remedies, s.number, items), nil
	})
	staged.Extra = extra
	return staged, err
}
