package model

import (
	"math"

	"github.com/linkbisect/linkbisect/bisect/internal/fastmath"
)

// A Crowding is how links slow each other.
type Crowding struct {
	// Log is the logarithm of the slowdown with the Most links at once. With fewer it is less, by a power Shape.
	Log, Shape, Most float64
}

// LogAt is the logarithm of the slowdown with so many links at once.
func (c Crowding) LogAt(atOnce float64) float64 {
	if atOnce <= 1 {
		return 0
	}
	return c.Log * fastmath.Pow(min((atOnce-1)/(c.Most-1), 1), c.Shape)
}

// CrowdingMisfit is the spread of a link's log time around that law: links do not all suffer alike.
func CrowdingMisfit(atOnce float64) float64 {
	const perDoubling = 0.03
	return perDoubling * math.Log2(atOnce)
}
