package toolchain

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/bisect"
	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// Size works out what fills the output of the link's last stage. That is run only if the count cannot tell whether it
// fits. An earlier stage is run if the build lacks its output and that could matter. notify is told of either first.
// built is the image of the output that the build has made, or 0.
func (w *Workbench) Size(ctx context.Context, notify func(string)) (_ *footprint.Account, built int64, err error) {
	last := w.stages[len(w.stages)-1]
	pending := slices.Collect(maps.Values(w.keptObjects()))
	libraries, layout, err := w.predict(ctx, last, pending)
	if err == nil && len(pending) > 0 && relinksMuch(libraries) {
		var warnings []string
		if pending, warnings, err = w.makeAllKept(ctx, notify); err != nil {
			return nil, 0, err
		}
		libraries, layout, err = w.predict(ctx, last, pending)
		layout.Warnings = append(layout.Warnings, warnings...)
	}
	if err != nil {
		return nil, 0, err
	}
	tally, err := footprint.Count(ctx, w.Link, libraries, layout)
	if err != nil {
		return nil, 0, err
	}
	output := cmdline.Parse(last.Commands[0]).Output()
	isCurrent := w.isCurrent(output, last.Commands[0], libraries)
	if !tally.IsLarge() && tally.IsPartial() && isCurrent && tally.Measure(output, footprint.Links, w.inventory) {
		tally.Settle(footprint.Links)
	} else if tally.IsLarge() || tally.IsPartial() {
		if err := w.askLinker(ctx, tally, len(pending) > 0, notify); err != nil {
			return nil, 0, err
		}
	} else if info, err := os.Stat(output); err == nil && isCurrent {
		tally.FileBytes = info.Size()
	}
	account, err := tally.Finish(ctx)
	return account, object.ReadOutput(output).ImageBytes, err
}

// isCurrent reports whether the build's output is there, and no older than what it is made of.
func (w *Workbench) isCurrent(output string, c link.Command, libraries []stage.PredictedLibrary) bool {
	inputs := w.scripts.Paths(c)
	for _, lib := range libraries {
		inputs = append(inputs, lib.Files()...)
	}
	made := w.inventory.Modified(output)
	isNewer := func(path string) bool { return w.inventory.Modified(path).After(made) }
	return !made.IsZero() && !slices.ContainsFunc(inputs, isNewer)
}

// askLinker runs the last stage, and settles a tally by what comes of it.
func (w *Workbench) askLinker(ctx context.Context, t *footprint.Tally, isPending bool, notify func(string)) error {
	if isPending {
		if unmade, _, err := w.makeAllKept(ctx, notify); err != nil || len(unmade) > 0 {
			t.Settle(footprint.Fails)
			return err
		}
	}
	linker, err := w.reopen(w.stages[len(w.stages)-1])
	imager, makesImage := linker.(footprint.Imager)
	if err != nil || !makesImage {
		return err
	}
	notify("Only the linker can say whether the output fits, so the link is run")
	outcome := footprint.Links
	err = w.runOnce(ctx, linker.StageReal, func(m bisect.Measurement, staged stage.Staged) error {
		switch m.Failure {
		case "":
			t.Measure(staged.Outputs[0], outcome, w.inventory)
		case bisect.Overflow:
			outcome = footprint.Overflows
		default:
			outcome = footprint.Fails
			t.Warnings = append(t.Warnings, "The link fails: "+cmp.Or(m.Output, string(m.Failure)))
		}
		return nil
	})
	// Where the count does not explain an overflow, the addresses in the output may.
	if err == nil && outcome == footprint.Overflows && (!t.Overflows() || t.IsPartial()) {
		err = w.runOnce(ctx, imager.StageDespiteErrors, func(_ bisect.Measurement, staged stage.Staged) error {
			t.Measure(staged.Outputs[0], outcome, w.inventory)
			return nil
		})
	}
	t.Settle(outcome)
	return err
}

// runOnce runs a link on this machine, and calls done while its outputs exist.
func (w *Workbench) runOnce(ctx context.Context, write func(dir string) (stage.Staged, error),
	done func(bisect.Measurement, stage.Staged) error) error {
	dir, err := w.folder()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	staged, err := write(dir)
	if err != nil {
		return err
	}
	r, err := proc.Run(ctx, w.job(staged, dir))
	if err != nil {
		return err
	}
	return done(measurementOf(r), staged)
}

// relinksMuch reports whether what a device link makes of some members could be a hundredth of their device code.
func relinksMuch(libraries []stage.PredictedLibrary) bool {
	// Relocatable code is mostly packed, and linked code mostly not.
	const inflation = 10
	var relocatable, all int64
	for _, lib := range libraries {
		// The device code that a driver links is in the program only as that link's output.
		if slices.ContainsFunc(lib.Members, func(m *inventory.Member) bool { return m.Offload > 0 }) {
			return true
		}
		for _, m := range lib.Loaded {
			all += m.DeviceCode
			if m.Device != nil {
				relocatable += m.DeviceCode
			}
		}
	}
	return 100*inflation*relocatable > all
}

// makeAllKept makes the outputs of earlier stages that the build lacks. pending lists those that it could not make.
func (w *Workbench) makeAllKept(ctx context.Context, notify func(string)) (pending, warnings []string, err error) {
	for _, s := range w.stages {
		if len(s.kept) == 0 {
			continue
		}
		notify("The build keeps no output of the " + s.Phase + " link, so that is run once")
		failure, err := w.makeKept(ctx, s)
		if err != nil {
			return nil, nil, err
		}
		if failure != "" {
			pending = slices.AppendSeq(pending, maps.Values(s.kept))
			warnings = append(warnings, "The "+s.Phase+" link does not finish, so the image lacks its output: "+failure)
		}
	}
	return pending, warnings, nil
}

// makeKept runs a stage as it is, and keeps the outputs that a later one needs. failure is its output if it fails.
func (w *Workbench) makeKept(ctx context.Context, s *openStage) (failure string, err error) {
	linker, err := w.reopen(s)
	if err != nil {
		return "", err
	}
	err = w.runOnce(ctx, linker.StageReal, func(m bisect.Measurement, staged stage.Staged) error {
		if m.Failure != "" {
			failure = cmp.Or(m.Output, string(m.Failure))
			return nil
		}
		return s.keep(staged)
	})
	return failure, err
}

func (w *Workbench) predict(ctx context.Context, s *openStage,
	pending []string) ([]stage.PredictedLibrary, footprint.Layout, error) {
	in := w.inputs(s, w.withKept(s), pending)
	linker, err := s.backend.Open(in)
	if err != nil {
		return nil, footprint.Layout{}, err
	}
	if imager, makesImage := linker.(footprint.Imager); makesImage {
		libraries, err := imager.Predict(ctx, w.options.Scratch)
		return libraries, imager.Layout(), err
	}
	libraries, err := s.backend.Forecaster(in).Forecast(in)
	var named []*inventory.Library
	for _, lib := range libraries {
		named = append(named, lib.Library)
	}
	inventory.Disambiguate(named)
	warning := "This is a " + s.Phase + " link alone. " +
		"The figures are of the members that it takes, and not of a program."
	return libraries, footprint.Layout{Warnings: []string{warning}}, err
}

// Tally adds up what the survey's link loaded. It is nil for a phase that makes no image.
func (p *Phase) Tally(ctx context.Context) (*footprint.Tally, error) {
	imager, makesImage := p.linker.(footprint.Imager)
	if !makesImage {
		return nil, nil
	}
	p.workbench.reading.RLock()
	defer p.workbench.reading.RUnlock()
	tally, err := footprint.Count(ctx, p.workbench.Link, p.pinned.All(), imager.Layout())
	if err != nil {
		return nil, err
	}
	switch p.Observation.Failure {
	case "":
		tally.FileBytes = p.Observation.OutputBytes
		tally.Settle(footprint.Links)
	case bisect.Overflow:
		tally.Settle(footprint.Overflows)
	default:
		tally.Settle(footprint.Fails)
	}
	return tally, nil
}

// SizeRemedies lists the changes to try on a phase that overflows, with the account from which they come. That
// is nil for a phase that makes no image.
func (p *Phase) SizeRemedies(ctx context.Context) ([]stage.Remedy, *footprint.Account, error) {
	tally, err := p.Tally(ctx)
	if tally == nil {
		return nil, nil, err
	}
	account, err := tally.Finish(ctx)
	if err != nil {
		return nil, nil, err
	}
	remedies, err := p.linker.(footprint.Imager).SizeRemedies(account, p.shared)
	return remedies, account, err
}
