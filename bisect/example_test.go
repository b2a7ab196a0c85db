package bisect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/linkbisect/linkbisect/bisect"
)

// A formula stands in for a linker: a link takes a tenth of a second, and each unit adds its own cost.
type formula []float64

func (costs formula) Link(_ context.Context, batch []bisect.Request, done func(bisect.Trial) error) error {
	for _, request := range batch {
		seconds := 0.1
		for _, u := range request.Units {
			seconds += costs[u]
		}
		trial := bisect.Trial{Request: request, Measurement: bisect.Measurement{Seconds: seconds}}
		if err := done(trial); err != nil {
			return err
		}
	}
	return nil
}

// Unit 0 is the largest, but unit 5 is the slow one.
func Example() {
	problem := &bisect.Problem{
		Units:    8,
		Features: []bisect.Feature{{Name: "bytes", Values: []float64{30, 10, 10, 10, 10, 10, 10, 10}, Rate: 1}},
		Scale:    15, // roughly the whole link, in seconds
	}
	experiment := bisect.Experiment{Problem: problem, Linker: formula{2, 1, 1, 1, 1, 8, 1, 1}, Budget: 8}
	answer, err := experiment.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for u, share := range answer.Shares {
		if share.Culprit {
			fmt.Printf("unit %d takes %.0f s of %.0f s\n", u, share.Seconds.Value, answer.Seconds.Value)
		}
	}
	// Output: unit 5 takes 8 s of 16 s
}
