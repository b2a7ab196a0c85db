package nvlink

import (
	"github.com/linkbisect/linkbisect/internal/cause"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/backend/explain"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

const ltoTimes = "nvlink's own times (-Xnvlink --time=FILE) separate the optimiser from ptxas"

// Advise gives the change that would address a cause in the device link.
func (Backend) Advise(d, _ *survey.Description, q cause.Question) change.Advice {
	s := explain.NewSubject(d, d, q)
	switch q.Kind {
	case cause.PTX:
		return s.Change(change.MachineCode).Advice("cuobjdump -lelf -lptx shows what the archive holds")
	case cause.IR:
		return s.Change(change.NoDeviceLTO).Advice(ltoTimes)
	case cause.Clones:
		advice := s.Change(change.NoDeviceLTO).Advice(ltoTimes)
		advice.Text = "A kernel gets a copy of every virtual or address-taken function of the link " +
			"once it constructs an object that has one, takes or looks up a function's address, " +
			"or makes an indirect call. " +
			"Do those things in fewer kernels. Or compile this library without device LTO: " +
			"one plain object makes the LTO partial, and ends the cloning. 'linkbisect whatif' times that."
		return advice
	case cause.Architectures:
		last := d.Archs[len(d.Archs)-1:]
		return change.Change{ID: change.OneArchitecture, Target: s.Program, Archs: last}.Advice(explain.DeviceUsage)
	case cause.Debug:
		const next = "cuobjdump -elf lists the sections of each cubin"
		return s.Change(change.NoDeviceDebug).With(lineFlag(s.Library)).Advice(next)
	case cause.Size:
		return adviseOnSize(s)
	case cause.Kernels:
		return s.OrLeaving("Instantiate less device code.", explain.DeviceUsage)
	case cause.Templates:
		return s.OrLeaving(explain.InstantiateOnce, explain.DeviceUsage)
	case cause.Interaction:
		return s.OrLeaving("Keep these libraries out of one device link, or out of one LTO unit.", explain.SlowPair)
	}
	return s.OrLeaving(explain.ProfileAlone, explain.LoneTrial)
}

func adviseOnSize(s explain.Subject) change.Advice {
	if !mostlyUnloaded(s.Library.Library) {
		return s.OrLeaving("Copy its tables to the device at run time.", explain.DeviceUsage)
	}
	hint := "nvlink reads the whole archive to find its device code. " +
		"Put the members that have some in an archive of their own, and give only that to the device link."
	// A vendor's shared library is device-linked already.
	if _, leave := s.Leaving(); leave != nil {
		hint += " Or link its shared form, if it has one."
	}
	return change.Hint(hint, "cuobjdump -lelf names the members that hold device code")
}

// AdvisePrelink has the libraries device-linked by themselves.
func (Backend) AdvisePrelink(d *survey.Description) change.Advice {
	once, others := explain.Prelinking(d, change.DeviceLinkOnce)
	advice := once.Advice("")
	advice.Text = "No device call crosses its border, so it can have a device link of its own, " +
		"and leave those of its consumers."
	switch {
	case len(others) > 0:
		advice.Text = "Its device calls need " + show.List(others) + ". Put all their objects into one library, " +
			"and give that a device link of its own (CUDA_RESOLVE_DEVICE_SYMBOLS in CMake)."
	case d.Total(d.Libraries[0], survey.AssembledPTX) > 0:
		// A library's own device link takes its architectures, and would leave the PTX to the driver.
		machineCode, _ := explain.Prelinking(d, change.MachineCode)
		advice.Text += " Build it for " + show.List(d.Archs) + ", as they are."
		advice.Changes = append(advice.Changes, machineCode)
	}
	return advice
}
