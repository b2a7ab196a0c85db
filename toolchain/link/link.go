// Package link describes one final link in a way that names no build system.
package link

import (
	"path/filepath"
	"slices"
)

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
	// Tree is the build folder, where one is known, and Build the command that
	// would make missing inputs.
	Tree  string `json:"tree,omitempty"`
	Build string `json:"build,omitempty"`
	// Notes are warnings that every run of this link repeats.
	Notes []string `json:"notes,omitempty"`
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

// Abs resolves a path as the command would.
func (c Command) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	// ".." must leave the folder that a symbolic link points to, as the kernel has it.
	dir := c.Dir
	if !filepath.IsLocal(path) {
		if real, err := filepath.EvalSymlinks(dir); err == nil {
			dir = real
		}
	}
	return filepath.Join(dir, path)
}

// With returns the command with other arguments.
func (c Command) With(args ...string) Command {
	c.Args, c.Env = args, slices.Clone(c.Env)
	return c
}

// Commands lists the device links and then the host link.
func (l *Link) Commands() []Command {
	commands := slices.Clone(l.Device)
	if l.Host != nil {
		commands = append(commands, *l.Host)
	}
	return commands
}
