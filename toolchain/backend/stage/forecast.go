package stage

import (
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A Forecaster works out what the stages of one family will load, and runs nothing. It keeps what it has read,
// so that a member costs it once, however many links have it.
type Forecaster interface {
	// Mode names the kind of link-time optimisation that the family's commands ask for, if any.
	Mode() string
	Features() []survey.Feature
	// Forecast lists the libraries that a stage names.
	Forecast(in Inputs) ([]PredictedLibrary, error)
	// Facts describes a member that a forecast has loaded.
	Facts(m *inventory.Member) Facts
	// DeviceDeps takes all members that the family's stages name, by library. It lists for each library the others
	// whose device code it may use, and is nil for a host link.
	DeviceDeps(libraries [][]*inventory.Member) [][]int
	// Prelink rewrites a command so that some of its libraries are linked once, by a command of their own.
	// owners is parallel to its items. It reports false where the linker has no way to do that.
	Prelink(line *cmdline.Line, owners []Owner, dir string) (ahead Prelink, can bool)
}

// A PredictedLibrary is a library with what a stage will load of it.
type PredictedLibrary struct {
	*inventory.Library
	Loaded []*inventory.Member
	// Search is a first guess of the seconds that looking through it takes.
	Search float64
	// Places lists where the commands name it. It is empty for what a linker script brings in.
	Places []Place
}

// A Place is one item of one of a stage's commands.
type Place struct{ Command, Item int }

// An Owner says what an item names.
type Owner int

// The owners.
const (
	NoLibrary Owner = iota
	// Moved is one of the libraries that are linked ahead.
	Moved
	OtherObjects
	OtherLibrary
)

// Prelink is a command cut in two: the link that runs once, and what is left for each consumer.
type Prelink struct {
	Once, Consumer []cmdline.Item
	// Output is the name of what Once makes.
	Output string
}
