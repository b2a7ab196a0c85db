package diagnose

import (
	"github.com/linkbisect/linkbisect/internal/lists"
	"github.com/linkbisect/linkbisect/internal/result"
	"github.com/linkbisect/linkbisect/toolchain/survey"
)

// Copies lists the discarded copies that some libraries hold, the costliest template first. shares has the seconds of
// each of those, by its index.
func Copies(d *survey.Description, shares map[int]float64) (all []result.Copies) {
	for _, c := range d.Copies {
		seconds := func(h survey.Holding) float64 { return h.Part * shares[h.Library] }
		held := lists.Where(c.Holdings, func(h survey.Holding) bool { return seconds(h) > 0 })
		lists.SortLargestFirst(held, seconds)
		row := result.Copies{Name: c.Name, Kernel: c.Kernel, Header: c.Header, More: c.More}
		row.Declarations = append([]string{}, c.Declarations...)
		for _, h := range held {
			row.Count += h.Count
			row.Members += h.Members
			row.Sections += h.Sections
			row.Bytes += h.Bytes
			row.Seconds += seconds(h)
			row.Libraries = append(row.Libraries, d.Libraries[h.Library].Name)
		}
		if len(held) > 0 {
			all = append(all, row)
		}
	}
	lists.SortLargestFirst(all, func(c result.Copies) float64 { return c.Seconds })
	return all
}

func (e Evidence) copies() []result.Copies {
	shares := map[int]float64{}
	for u, share := range e.Answer.Shares {
		shares[u] = share.Seconds.Value
	}
	return Copies(e.Description, shares)
}
