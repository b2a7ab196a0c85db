package link

// A Build is the steps of a whole build, as far as they are known. A watched build is
// saved in this form.
type Build struct {
	Format int `json:"format"`
	// Seconds is the build's elapsed time, or 0 if its steps were not timed.
	Seconds float64 `json:"seconds"`
	Steps   []Step  `json:"steps"`
}

const (
	Compile    = "compile"
	DeviceLink = "device link"
	HostLink   = "host link"
	Other      = "other"
)

// A Step is one command of a build.
type Step struct {
	Kind string `json:"kind"`
	// Output is what it makes, or failing that the program's name.
	Output string `json:"output"`
	// Target is the build's name for what the step belongs to.
	Target  string  `json:"target,omitempty"`
	Start   float64 `json:"start"`
	Seconds float64 `json:"seconds"`
	// PeakBytes is the most memory that one of its processes had, where the build was watched.
	PeakBytes int64 `json:"peak_bytes,omitempty"`
	// Command is kept for links, and for the steps through which a device link's output
	// reaches the host link.
	Command *Command `json:"command,omitempty"`
	// Compile is the command of a step that only compiles.
	Compile *Command `json:"compile,omitempty"`
	// Unreadable says why the command's response files could not be read.
	Unreadable string `json:"unreadable,omitempty"`
	// LTO marks a link that optimises.
	LTO bool `json:"lto,omitempty"`
	// BothLinks marks one command that runs the device link and the host link.
	BothLinks bool `json:"both,omitempty"`
	// Times and Trace are the files that nvcc's --time and --fdevice-time-trace wrote.
	Times string `json:"times,omitempty"`
	Trace string `json:"trace,omitempty"`
	// Place is the file and line where the command was read.
	Place string `json:"-"`
	// Launcher is an unknown program that the command was taken out of.
	Launcher string `json:"-"`
	// UnknownProgram is set if the program is not known by name, but its arguments are like a link's.
	UnknownProgram string `json:"-"`
	// Guesses says what had to be assumed of a script for the command to be this one.
	Guesses []string `json:"-"`
	// Reads lists the device links' outputs that the build says reach this step.
	Reads []string `json:"-"`
}

// IsLink reports whether the step is part of a device link or a host link.
func (s Step) IsLink() bool { return s.Kind == DeviceLink || s.Kind == HostLink }
