package toolchain

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"github.com/linkbisect/linkbisect/toolchain/backend/stage"
	"github.com/linkbisect/linkbisect/toolchain/footprint"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/internal/object"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/proc"
)

// Size works out what fills the output of the link's last stage, and does not run that. An earlier stage is run if
// the build lacks its output and that could matter; notify is told first. built is the image of the output that
// the build has made, or 0.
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
	account, err := tally.Finish(ctx)
	return account, object.ReadOutput(cmdline.Parse(last.Commands[0]).Output()).ImageBytes, err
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
	dir, err := w.folder()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	linker, err := w.reopen(s)
	if err != nil {
		return "", err
	}
	staged, err := linker.StageReal(dir)
	if err != nil {
		return "", err
	}
	r, err := proc.Run(ctx, w.job(staged, dir))
	if err != nil {
		return "", err
	}
	if m := measurementOf(r); m.Failure != "" {
		return cmp.Or(m.Output, string(m.Failure)), nil
	}
	return "", s.keep(staged)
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

	return footprint.Count(ctx, p.workbench.Link, p.pinned.All(), imager.Layout())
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
