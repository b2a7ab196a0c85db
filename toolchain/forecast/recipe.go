package forecast

import (
	"slices"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/text"
	"github.com/linkbisect/linkbisect/toolchain/link"
	"github.com/linkbisect/linkbisect/toolchain/recipe"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// A PackedCommand is a link.Command whose strings are indexes into the forecast's Words. A thousand links
// name the same few hundred libraries.
type PackedCommand struct {
	Args   []int32 `json:"args"`
	Dir    int32   `json:"dir"`
	Env    []int32 `json:"env,omitempty"`
	ActsAs string  `json:"acts_as,omitempty"`
}

// A packer gives the steps of one forecast their commands and scripts.
type packer struct {
	scripts recipe.Reader
	words   map[string]int32
	places  map[survey.Directive]int
}

func (p *packer) pack(f *Forecast, s *Step, commands []link.Command) {
	if p.words == nil {
		p.words, p.places = map[string]int32{}, map[survey.Directive]int{}
	}
	number := func(word string) int32 {
		if _, known := p.words[word]; !known {
			p.words[word] = int32(len(f.Words))
			f.Words = append(f.Words, text.Path(word))
		}
		return p.words[word]
	}
	for _, c := range commands {
		c = c.WithoutDefinitions()
		args, env := lists.Map(c.Args, number), lists.Map(c.Env, number)
		s.Commands = append(s.Commands, PackedCommand{Args: args, Dir: number(c.Dir), Env: env, ActsAs: c.ActsAs})
	}
	for _, d := range p.scripts.Directives(commands, nil) {
		if _, known := p.places[d]; !known {
			p.places[d] = len(f.Scripts)
			f.Scripts = append(f.Scripts, d)
		}
		s.Scripts = append(s.Scripts, p.places[d])
	}
	s.Directives = p.scripts.Digest(commands)
}

// CommandsOf gives a step's commands, without credentials.
func (p *Forecast) CommandsOf(s Step) []link.Command {
	word := func(number int32) string { return string(p.Words[number]) }
	return lists.Map(s.Commands, func(c PackedCommand) link.Command {
		return link.Command{
			Args:   lists.Map(c.Args, word),
			Dir:    word(c.Dir),
			Env:    lists.Map(c.Env, word),
			ActsAs: c.ActsAs,
		}
	})
}

// SetupOf describes a step's tool, architectures, command and scripts. It has no libraries.
func (p *Forecast) SetupOf(s Step) *survey.Description {
	family := p.Families[s.Family]
	d := family.Describe()
	d.Flags = family.Classes[s.Class]
	d.Directives = lists.Map(s.Scripts, func(i int) survey.Directive { return p.Scripts[i] })
	if len(s.Commands) > 0 {
		d.Command = recipe.Command(p.CommandsOf(s))
	}
	d.Gaps.Scripts = d.Command == nil
	return d
}

func (p *Forecast) holdsRecipe(s Step) bool {
	isUnknownWord := func(number int32) bool { return !within(int(number), p.Words) }
	for _, c := range s.Commands {
		if len(c.Args) == 0 || slices.ContainsFunc(slices.Concat(c.Args, c.Env, []int32{c.Dir}), isUnknownWord) {
			return false
		}
	}
	return !slices.ContainsFunc(s.Scripts, func(i int) bool { return !within(i, p.Scripts) })
}
