// Package link describes one final link in a way that names no build system.
package link

import "slices"

// Format is the version of a saved Link.
const Format = 1

// A Link is one final target: its device links, if any, and its host link.
type Link struct {
	Format int    `json:"format"`
	Target string `json:"target"`
	// Device runs first, in order. Host is nil when only a device link was given.
	Device []Command `json:"device"`
	Host   *Command  `json:"host"`
	// Targets maps the absolute path of an input to the build's name for it.
	Targets map[string]string `json:"targets,omitempty"`
	// Compilers maps the path of an archive that CMake makes to the targets that compile its members.
	Compilers map[string][]string `json:"compilers,omitempty"`
	// Tree is the build folder, where one is known, and Build the command that
	// would make missing inputs.
	Tree  string `json:"tree,omitempty"`
	Build string `json:"build,omitempty"`
	// System is "meson" for a build of Meson's. The others show in their targets' names.
	System string `json:"system,omitempty"`
	// Notes are warnings that every run of this link repeats.
	Notes []string `json:"notes,omitempty"`
	// ByNvcc says that the build runs the host link through nvcc, of whose steps Host is one.
	ByNvcc bool `json:"by_nvcc,omitempty"`
}

// A Command is one program run, with wrappers removed and response files read.
type Command struct {
	Args []string `json:"args"`
	Dir  string   `json:"dir"`
	// Env holds NAME=value settings that override the caller's environment.
	Env []string `json:"env,omitempty"`
	// ActsAs is set where the program's name does not tell what it is, and the build or the user has.
	ActsAs string `json:"acts_as,omitempty"`
	// Added lists the inputs, by their paths or their names after -l, that the driver added to the user's command.
	Added []string `json:"added,omitempty"`
}

// What a program may act as.
const (
	AsDriver = "driver"
	AsLinker = "linker"
	AsNvcc   = "nvcc"
	// AsDeviceLink marks a driver's command that is both links, and that stands here for its device link alone.
	AsDeviceLink = "device link"
)

// Commands lists the device links and then the host link.
func (l *Link) Commands() []Command {
	commands := slices.Clone(l.Device)
	if l.Host != nil {
		commands = append(commands, *l.Host)
	}
	return commands
}

// The phases, as results name them.
const (
	Device = "device"
	Host   = "host"
)

// Phases lists them in the order in which they run.
func Phases() []string { return []string{Device, Host} }

// A Stage is the commands of one phase. A later stage may read what an earlier one makes.
type Stage struct {
	Phase    string
	Commands []Command
}

// Stages lists the stages that the link has, in the order in which they run.
func (l *Link) Stages() (stages []Stage) {
	if len(l.Device) > 0 {
		stages = append(stages, Stage{Device, l.Device})
	}
	if l.Host != nil {
		stages = append(stages, Stage{Host, []Command{*l.Host}})
	}
	return stages
}

// WithStage returns the link with other commands for one of its stages.
func (l *Link) WithStage(s Stage) *Link {
	changed := *l
	if s.Phase == Device {
		changed.Device = s.Commands
	} else {
		changed.Host = &s.Commands[0]
	}
	return &changed
}
