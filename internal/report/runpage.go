package report

import (
	"fmt"
	"io"
	"time"

	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/internal/show"
	"github.com/linkbisect/linkbisect/internal/why"
)

// A Shown is a run as its page has it.
type Shown struct {
	*result.Result
	Place
	Libraries []why.Library
}

// allLibraries labels the part of a view that lists them.
const allLibraries = "All libraries"

// RunPage writes a run as one HTML file, with a view for each library.
func RunPage(w io.Writer, s Shown) error {
	p := &page{note: dated(s.Created)}
	p.addRun("", s)
	return p.write(w, s.Target)
}

func dated(created time.Time) string { return created.Format(" · 2 January 2006, 15:04 UTC") }

// addRun adds a run's views. Its name is empty unless it is part of a whole build's.
func (p *page) addRun(name string, s Shown) {
	d := Run(s.Result, s.Place)
	d.part("Treemap", "Treemap")
	d.Say("Size is time. Choose a library to see its members. The arrow keys move, and Back goes up.")
	d.add(block{kind: treemap, tree: treeOf(s.Result)})
	d.libraryListing(s)
	d.method(s.Result)
	p.add(address{run: name}, d)
	for _, l := range s.Libraries {
		p.add(address{run: name, library: l.Library}, libraryView(l, s.Place))
	}
}

func treeOf(r *result.Result) *treeNode {
	root := &treeNode{Name: "whole link"}
	for _, p := range slowestFirst(r) {
		phase := treeNode{Name: p.Phase + " link", Seconds: float32(p.Seconds.Value), Class: p.Phase}
		for _, l := range p.Used() {
			tile := treeNode{Name: show.Text(label(l.Name, l.Target)), Seconds: float32(l.Seconds.Value)}
			tile.Class, tile.Library = culpritClass(l.Culprit), show.Text(l.Name)
			tile.Children = lists.Map(l.Members, func(m result.Member) treeNode {
				return treeNode{Name: show.Text(m.Name), Seconds: float32(m.Seconds.Value)}
			})
			phase.Children = append(phase.Children, tile)
		}
		root.Children = append(root.Children, phase)
	}
	return root
}

func (d *Document) libraryListing(s Shown) {
	members := map[string][]string{}
	for _, l := range s.Libraries {
		members[l.Library] = l.Members
	}
	d.part(allLibraries, allLibraries)
	t := d.Table("lrr", "library", "share", "of the link")
	t.class = listing
	phases := s.Phases
	if len(phases) == 1 {
		phases = nil
	}
	for _, p := range phases {
		t.Align, t.Header = t.Align+"r", append(t.Header, p.Phase)
	}
	t.Align, t.Header = t.Align+"rrrll", append(t.Header, "saving", "memory", "on disk", "basis", "why")
	for _, total := range s.Totals() {
		l := total.Costliest
		cells := []cell{libraryCell(l.Name, l.Target), {}, {}}
		if l.Basis != result.Unused {
			cells[1] = cell{text: timeOf(total.Seconds), value: total.Seconds.Value}
			cells[2] = cell{text: show.Percent(total.Part.Value, 1), value: total.Part.Value}
		}
		for _, p := range phases {
			cells = append(cells, timeCell(total.In[p.Phase].Seconds.Value))
		}
		cells = append(cells, timeCell(total.Saving.Value), memoryCell(l.PeakBytes), sizeCell(l.Bytes))
		r := t.add(append(cells, plain(l.Basis), plain(causeText(l)))...)
		r.class, r.members, r.path = culpritClass(total.Culprit), members[l.Name], l.Path
	}
}

// A part of a link's memory under minMemory is no more than its noise.
const minMemory = 1 << 20

func memoryCell(bytes int64) cell {
	if bytes < minMemory {
		return cell{}
	}
	return sizeCell(bytes)
}

func (d *Document) method(r *result.Result) {
	d.part("How it was measured", "How it was measured")
	d.Say("The real link ran once to learn which members it loads. Subsets of the libraries were then linked with " +
		"the real flags, with generated stubs for what was absent, and one cost model was fitted to all those trials.")
	d.Item("A share is what a library adds, averaged over all orders of adding libraries. Each ± is a 95%% interval.")
	d.Item("A saving is what the link gains without a library and all that only it pulls in. Savings do not add up.")
	d.Item("A measured library was linked by itself, and a modelled one only in groups.")
	d.Item("A culprit, in bold, firmly dominates its phase, or is firmly above 2%% of it and the typical library.")
	d.Item("A cause is tested if the cost went when a link did without it, traced if the linker timed its " +
		"functions, and a guess from sizes and counts otherwise.")
	t := d.Table("lrrrrl", "phase", "trials", "linker time", "full links", "noise of one link", "ended because")
	for _, p := range slowestFirst(r) {
		links := fmt.Sprintf("%.1f", p.Spent.FullLinks)
		noise := show.Percent(p.Noise, 1)
		t.Row(p.Phase, integer(p.Spent.Trials), show.Seconds(p.Spent.Seconds), links, noise, ending(r, &p))
	}
	d.Say("%s · budget %s · seed %d%s", r.Machine, r.Budget, r.Seed, byTheClock(r.ElapsedSeconds))
}

func ending(r *result.Result, p *result.Phase) string {
	switch {
	case p.WantsThorough():
		return "the verdict was firm; --thorough narrows the intervals"
	case p.Firm:
		return "the answer was firm"
	case r.Complete:
		return "the budget was spent"
	}
	return "the run was stopped"
}

// libraryView is a library's account, with every member that the link loads and the commands that go further.
func libraryView(l why.Library, at Place) *Document {
	d := Why(l.Account, at)
	if len(l.Members) > 0 {
		d.memberListing(l)
	}
	d.Heading("Commands")
	d.Say("This account, in a terminal:")
	d.Code(at.onRun("why", l.Library))
	if p := l.Phases[0]; p.Basis != result.Unused && !p.Permanent {
		d.Say("To time the real link without it:")
		d.Code(at.onSource("whatif", "--only", "--without="+l.Library))
	}
	return d
}

// WhyPage writes one library's view by itself.
func WhyPage(w io.Writer, l why.Library, at Place) error { return libraryView(l, at).Page(w) }

func (d *Document) memberListing(l why.Library) {
	var costliest []result.Member
	places := map[string]int{}
	for _, p := range l.Phases {
		for _, m := range p.Members {
			if i, isKnown := places[m.Name]; isKnown {
				costliest[i].Seconds = costliest[i].Seconds.Plus(m.Seconds)
			} else {
				places[m.Name], costliest = len(costliest), append(costliest, m)
			}
		}
	}
	lists.SortLargestFirst(costliest, func(m result.Member) float64 { return m.Seconds.Value })
	d.Heading("Its " + show.Count(len(l.Members), "loaded member"))
	if len(costliest) < len(l.Members) {
		d.Say("Only the costliest have a share of their own.")
	}
	t := d.Table("lrl", "member", "share", "basis")
	t.class = listing
	for _, m := range costliest {
		t.add(plain(m.Name), cell{text: timeOf(m.Seconds), value: m.Seconds.Value}, plain(m.Basis))
	}
	for _, name := range l.Members {
		if _, isListed := places[name]; !isListed {
			t.Row(name)
		}
	}
}
