package stage

import (
	"slices"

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
	// Facts gives the values and the fingerprint of a member that a forecast has loaded.
	Facts(m *inventory.Member) survey.Member
	// DeviceDeps takes all members that the family's stages name, by library. It lists for each library the others
	// whose device code it may use, and is nil for a host link.
	DeviceDeps(libraries [][]*inventory.Member) [][]int
	// Undefined lists the symbols that what a forecast has loaded needs, and does not define.
	Undefined(libraries []PredictedLibrary) []string
	// Prelink rewrites a command so that some of its libraries are linked once, by a command of their own.
	// owners has one for each item. It reports false where the linker has no way to do that.
	Prelink(line *cmdline.Line, owners []Owner, dir string) (Prelink, bool)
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

// Predicted pairs a stage's libraries with their places among the inputs of each of its commands.
func Predicted(libraries []*inventory.Library, commands ...[]inventory.Input) (predicted []PredictedLibrary) {
	places := map[*inventory.Library][]Place{}
	for n, inputs := range commands {
		for i, in := range inputs {
			places[in.Library] = append(places[in.Library], Place{Command: n, Item: i})
		}
	}
	for _, lib := range libraries {
		predicted = append(predicted, PredictedLibrary{Library: lib, Places: places[lib]})
	}
	return predicted
}

// A Place is one item of one of a stage's commands.
type Place struct{ Command, Item int }

// An Owner says what an item names.
type Owner int

// The owners.
const (
	NoLibrary Owner = iota
	// Moved is one of the libraries that are prelinked.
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

// PrelinkDevice gives the moved libraries a device link of their own, and takes them off the consumer's. In the
// former, each stands between the options before and after.
func PrelinkDevice(line *cmdline.Line, owners []Owner, before, after []cmdline.Item) Prelink {
	p := Prelink{Output: "linked-ahead.o"}
	for i, item := range line.Items {
		switch owners[i] {
		case Moved:
			p.Once = slices.Concat(p.Once, before, []cmdline.Item{item}, after)
			continue
		case NoLibrary:
			p.Once = append(p.Once, item)
		}
		p.Consumer = append(p.Consumer, item)
	}
	return p
}
