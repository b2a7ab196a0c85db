package rebuild

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/secret"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/toolchain/capture"
	"github.com/linkbisect/linkbisect/toolchain/change"
	"github.com/linkbisect/linkbisect/toolchain/internal/cmdline"
	"github.com/linkbisect/linkbisect/toolchain/inventory"
	"github.com/linkbisect/linkbisect/toolchain/link"
)

// A recording is the commands that are known of a build. All its paths are absolute.
//
// Each link and each archive is a target, which compiles the objects that it is the first to read.
type recording struct {
	// links has each one's commands, and names their order.
	links map[string][]link.Command
	names []string
	// archives has those of which some member's command is known.
	archives       map[string]*archive
	compiles       Compiles
	isDeviceOutput map[string]bool
}

type archive struct {
	name    string
	members []member
}

// A member's object is the file that it was made of, or "" if no known command makes that.
type member struct {
	*inventory.Member
	object string
}

// objects lists those that are known. The archive may be nil.
func (a *archive) objects() (paths []string) {
	for i := 0; a != nil && i < len(a.members); i++ {
		if a.members[i].object != "" {
			paths = append(paths, a.members[i].object)
		}
	}
	return paths
}

// files gives a file for each member, and takes out into a folder those that have none.
func (a *archive) files(dir string) (paths []string, err error) {
	for i, m := range a.members {
		path := cmp.Or(m.object, filepath.Join(dir, strconv.Itoa(i), filepath.Base(m.Name)))
		paths = append(paths, path)
		if m.object != "" || cmdline.IsFile(path) {
			continue
		}
		content, err := m.Open()
		if err != nil {
			return nil, err
		}
		err = cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), writeFrom(content, path, 0o644), content.Close())
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func (p *Project) readCommands(ctx context.Context) error {
	r := &recording{links: map[string][]link.Command{}, isDeviceOutput: map[string]bool{}}
	var links []*link.Link
	if !p.IsWhole {
		l, err := capture.Capture(ctx, p.Source)
		if err != nil {
			return err
		}
		links, p.Goals = append(links, l), []string{l.Target}
	} else if err := p.findGoals(ctx, p.Source); err != nil {
		return err
	}
	all, err := capture.All(ctx, p.Source, nil)
	if err != nil {
		return err
	}
	links = append(links, lists.Map(all.Entries, func(e capture.Entry) *link.Link { return e.Link })...)
	isKnown := map[string]bool{}
	for _, l := range links {
		commands := capture.AsBuilt(l)
		last := len(commands) - 1
		if isKnown[OutputOf(commands[last])] || r.links[l.Target] != nil {
			continue
		}
		r.links[l.Target], r.names = commands, append(r.names, l.Target)
		for i, output := range lists.Map(commands, OutputOf) {
			isKnown[output], r.isDeviceOutput[output] = true, i < last
		}
	}
	p.Build = r.links[p.Goals[0]][0].Dir
	p.Sources, p.System, p.system = p.Build, change.Commands, replay{r}
	steps, err := capture.Compiles(ctx, p.Source, p.Build)
	if lacking := r.addCompiles(steps); lacking > 0 {
		p.Notes = append(p.Notes, "The commands of "+show.Count(lacking, "object")+" were saved without the values of "+
			"their macros, so they got no other flags. A verbose log has those, as has a "+capture.CompileDatabase+".")
	} else if len(r.compiles) == 0 {
		p.Notes = append(p.Notes, "No compile command is known, so only the link's own flags were tried. "+
			"A watched build has them, as has a verbose log, or a "+capture.CompileDatabase+" where the link runs.")
	}
	return err
}

// addCompiles keeps those whose objects the links read. It counts the ones that cannot be run again.
func (r *recording) addCompiles(steps []link.Step) (lacking int) {
	known, isLacking := map[string]link.Command{}, map[string]bool{}
	for _, s := range steps {
		// The first is what has run. A list of compiles comes later, and may be stale.
		if known[s.Output].Args != nil {
			continue
		} else if !strings.Contains(strings.Join(s.Compile.Args, " "), secret.Mark) {
			known[s.Output], isLacking[s.Output] = *s.Compile, false
		} else {
			isLacking[s.Output] = true
		}
	}
	byName := map[string][]string{}
	for _, object := range slices.Concat(slices.Sorted(maps.Keys(known)), slices.Sorted(maps.Keys(r.isDeviceOutput))) {
		byName[filepath.Base(object)] = append(byName[filepath.Base(object)], object)
	}
	r.compiles, r.archives = Compiles{}, map[string]*archive{}
	claim := func(object, target string) {
		if c, isKnown := known[object]; isKnown && r.compiles[object].Target == "" {
			r.compiles[object] = Compile{c, object, target}
		}
	}
	files, isTaken := inventory.New(), map[string]bool{}
	for _, name := range r.names {
		for _, input := range r.inputs(name) {
			claim(input, name)
			if r.archives[input] != nil || len(known) == 0 {
				continue
			}
			a := readArchive(files, input, byName)
			if len(a.objects()) == 0 {
				continue
			}
			if isTaken[a.name] {
				a.name = input
			}
			r.archives[input], isTaken[a.name] = a, true
			for _, object := range a.objects() {
				claim(object, a.name)
			}
		}
	}
	return len(lists.Where(slices.Collect(maps.Values(isLacking)), func(is bool) bool { return is }))
}

// readArchive finds each member's object by its name and content. It is nil for any other file.
func readArchive(files *inventory.Inventory, path string, byName map[string][]string) *archive {
	file, err := files.Load(path)
	if err != nil || file.Kind != inventory.Archive {
		return nil
	}
	a := &archive{name: filepath.Base(path)}
	for _, m := range file.Members {
		isIt := func(object string) bool {
			loose, err := files.Load(object)
			return err == nil && len(loose.Members) == 1 && loose.Members[0].Size == m.Size &&
				loose.Members[0].Content() == m.Content()
		}
		candidates := byName[filepath.Base(m.Name)]
		object := lists.Find(candidates, isIt)
		// Make removes an object that it has only needed for an archive.
		if len(candidates) == 1 && !cmdline.IsFile(candidates[0]) {
			object = &candidates[0]
		}
		a.members = append(a.members, member{m, *cmp.Or(object, new(""))})
	}
	return a
}

func (r *recording) inputs(name string) (paths []string) {
	for _, c := range r.links[name] {
		paths = append(paths, InputsOf(c)...)
	}
	return paths
}

func (r *recording) model() Model {
	m := Model{}
	for path, a := range r.archives {
		m[a.name] = Target{Name: a.name, Kind: Archive, Output: path}
	}
	for name, commands := range r.links {
		t := Target{Name: name, Kind: Linked, Output: OutputOf(commands[len(commands)-1])}
		for _, input := range r.inputs(name) {
			if a := r.archives[input]; a != nil {
				t.Needs = lists.AppendNew(t.Needs, a.name)
			} else if owner := r.compiles[input].Target; owner != "" && owner != name {
				t.SharesWith = lists.AppendNew(t.SharesWith, owner)
			}
		}
		m[name] = t
	}
	return m
}

// Flags is what one command has gained and lost.
type Flags struct {
	// File is the source that it compiles, or the output that it links.
	File   string   `json:"file"`
	Add    []string `json:"add"`
	Remove []string `json:"remove"`
}

// Flags lists the commands that differ from the user's, for a project that has no build file to patch.
func (v *View) Flags() (all []Flags) {
	r, isReplayed := v.system.(replay)
	if !isReplayed {
		return nil
	}
	compare := func(file string, before, after link.Command) {
		if path, err := filepath.Rel(v.Build, file); err == nil && filepath.IsLocal(path) {
			file = path
		}
		if !slices.Equal(before.Args, after.Args) {
			all = append(all, Flags{file, beyond(after.Args, before.Args), beyond(before.Args, after.Args)})
		}
	}
	for _, c := range r.recording.compiles.ChangedSince(nil) {
		compare(c.Abs(c.Source()), c.Command, r.compile(v, c.Object).Command)
	}
	for _, name := range r.names {
		for i, c := range r.flagged(v, name) {
			compare(OutputOf(c), r.links[name][i], c)
		}
	}
	return all
}

// beyond lists the words that are left when each of some others has been taken out once.
func beyond(words, others []string) []string {
	left := slices.Clone(words)
	for _, other := range others {
		if i := slices.Index(left, other); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	return left
}
