package bisect

import (
	"testing"

	"github.com/linkbisect/linkbisect/bisect/internal/model"
)

func TestNoLinkIsPredictedQuickerThanTheEmptyOne(t *testing.T) {
	size := Feature{Name: "size", Values: []float64{1, 1, 1, 1}, Rate: 1}
	problem := &Problem{Units: 4, Scale: 1, Features: []Feature{size}}
	post := sketch.fit(fittingOf(problem, nil, nil, 1))
	// The last unit is nearly all of the link, and the gap takes back more than the others cost.
	draw := post.Draws[0]
	draw.Costs = model.Costs{Fixed: 0.01, Gap: -0.4}
	draw.Cost = []float32{0.01, 0.01, 0.01, 1}
	draw.Linear = 1.03
	if got := post.Time([]int{0, 1, 2})(&draw); got != draw.Fixed {
		t.Errorf("a link without the slow unit takes %g, want the empty link's %g", got, draw.Fixed)
	}
}
